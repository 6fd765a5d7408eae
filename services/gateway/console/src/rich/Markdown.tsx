import "./markdown.css";
import type { Token } from "marked";
import { type ComponentChild, Fragment } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { blocksIn, drawn } from "./blocks";

/** The start of a text that is still arriving, as far as nothing that follows can change it. */
interface Settled {
  text: string;
  nodes: ComponentChild[];
}

// The last block can still join the one before it, as "2" does once it becomes "2. An item".
const OPEN_BLOCKS = 2;

export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }) {
  const settled = useRef<Settled>({ text: "", nodes: [] });
  return useMemo(() => {
    const source = text.replace(/\r\n?/g, "\n");
    // The whole is read once more at the end, since a link may be defined after it is used.
    if (!streaming || !source.startsWith(settled.current.text)) settled.current = { text: "", nodes: [] };
    try {
      return <div class="markdown">{extend(settled.current, source, streaming)}</div>;
    } catch {
      return <div class="markdown unread">{text}</div>; // nested too deeply for the parser
    }
  }, [text, streaming]);
}

/** Preact skips a node that it has seen, so a settled block is neither parsed nor drawn again. */
function extend(settled: Settled, source: string, streaming: boolean) {
  const blocks = blocksIn(source.slice(settled.text.length));
  const visible = blocks.filter((block) => block.type !== "space");
  const open: ComponentChild[] = [];
  for (const block of blocks) {
    const isGrowing = streaming && block === visible.at(-1) && !isClosedCode(block);
    const node = <Fragment key={settled.nodes.length + open.length}>{drawn(block, isGrowing)}</Fragment>;
    const isOpen = open.length > 0 || visible.slice(-OPEN_BLOCKS).includes(block);
    if (isOpen || !visible.length || !source.startsWith(block.raw, settled.text.length)) {
      open.push(node);
    } else {
      settled.text += block.raw;
      settled.nodes.push(node);
    }
  }
  return [...settled.nodes, ...open];
}

const isClosedCode = ({ type, raw }: Token) =>
  type === "code" && /^ *(`{3,}|~{3,})(?![`~]).*\n *\1\s*$/s.test(raw);
