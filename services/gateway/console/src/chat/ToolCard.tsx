import { Check, ChevronRight, CircleDashed, LoaderCircle, X } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Shapes } from "../api/client";
import { Copy } from "../ui/Copy";
import { words } from "./words";

const ICONS = { running: LoaderCircle, succeeded: Check, failed: X, notRun: CircleDashed };

interface Props {
  call: Shapes["ToolCall"];
  result?: { content: string; is_error: boolean };
  isRunning: boolean;
}

export function ToolCard({ call, result, isRunning }: Props) {
  const [isOpen, setOpen] = useState(false);
  const state = result ? (result.is_error ? "failed" : "succeeded") : isRunning ? "running" : "notRun";
  const Icon = ICONS[state];
  return (
    <details class={`chat-tool ${state}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon size={14} aria-hidden />
        <code>{call.function.name}</code>
        <small>{words[state]}</small>
        <ChevronRight size={14} aria-hidden />
      </summary>
      {isOpen && <Part title={words.arguments} text={call.function.arguments} />}
      {isOpen && result && <Part title={words.result} text={result.content} />}
    </details>
  );
}

function Part({ title, text }: { title: string; text: string }) {
  return (
    <div>
      <header>
        <small>{title}</small>
        <Copy text={text} />
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard */}
      <pre tabIndex={0}>{indented(text)}</pre>
    </div>
  );
}

function indented(text: string) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}
