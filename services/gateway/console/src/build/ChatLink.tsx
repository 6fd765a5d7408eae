import { type LucideIcon, MessageSquare } from "lucide-preact";
import { Link } from "wouter-preact";
import { translated } from "../ui/translate";

const words = translated({ chat: ["Chat", "对话", "チャット"] });

export function ChatLink(props: {
  agent: string;
  icon?: LucideIcon;
  title?: string;
  kind?: "primary" | "quiet";
}) {
  const Icon = props.icon ?? MessageSquare;
  return (
    <Link
      class={`button ${props.kind ?? ""}`}
      href={`/ai/chat?${new URLSearchParams({ agent: props.agent })}`}
    >
      <Icon size={16} aria-hidden />
      {props.title ?? words.chat}
    </Link>
  );
}
