import { MessagesSquare } from "lucide-preact";
import { pages as approvals } from "../approvals/pages";
import { pages as memory } from "../memory/pages";
import type { Section } from "../shell/pages";
import { translated } from "../ui/translate";

const words = translated({ assistant: ["AI Assistant", "AI 助手", "AIアシスタント"] });

export const section: Section = {
  pages: [
    {
      path: "/ai/chat/:id?",
      load: () => import("./ChatPage"),
      link: { href: "/ai/chat", icon: MessagesSquare, title: () => words.assistant },
    },
    ...approvals,
    ...memory,
  ],
};
