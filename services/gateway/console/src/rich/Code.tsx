import "./code.css";
import { useQuery } from "@tanstack/preact-query";
import { useMemo } from "preact/hooks";
import { Copy } from "../ui/Copy";

const LONGEST_HIGHLIGHTED = 50_000;

export function Code({
  text,
  language,
  isGrowing,
}: {
  text: string;
  language?: string;
  isGrowing?: boolean;
}) {
  const isWanted = Boolean(language) && !isGrowing && text.length <= LONGEST_HIGHLIGHTED;
  const { data: highlighter } = useQuery({
    queryKey: ["code", "highlighter"],
    queryFn: async () => (await import("highlight.js/lib/common")).default,
    enabled: isWanted && language !== "mermaid",
    staleTime: "static",
    structuralSharing: false,
  });
  const html = useMemo(
    () =>
      isWanted &&
      language &&
      highlighter?.getLanguage(language) &&
      highlighter.highlight(text, { language }).value,
    [highlighter, isWanted, text, language],
  );
  return (
    <div class="code-block">
      <div class="code-bar">
        <small>{language}</small>
        <Copy text={text} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard */}
      <pre tabIndex={0}>
        {/* The highlighter escapes the text, and adds only spans. */}
        {html ? <code key="coloured" dangerouslySetInnerHTML={{ __html: html }} /> : <code>{text}</code>}
      </pre>
    </div>
  );
}
