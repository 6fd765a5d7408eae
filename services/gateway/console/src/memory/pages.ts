import { Brain } from "lucide-preact";
import type { PageEntry } from "../shell/pages";
import { translated } from "../ui/translate";

export const names = translated({ memory: ["Memory", "记忆", "メモリー"] });

export const pages: PageEntry[] = [
  {
    path: "/ai/memory",
    load: () => import("./Memories"),
    link: { href: "/ai/memory", icon: Brain, title: () => names.memory },
  },
];
