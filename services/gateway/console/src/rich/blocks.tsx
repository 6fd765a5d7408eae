// Markdown as Preact nodes. The text is a model's or a user's, and is trusted with nothing.

import DOMPurify from "dompurify";
import { Marked, type Token } from "marked";
import { type ComponentChild, h } from "preact";
import { Code } from "./Code";
import { Diagram } from "./Diagram";
import { words } from "./words";

const marked = new Marked({
  breaks: true,
  tokenizer: { html: () => undefined, tag: () => undefined }, // so that raw HTML is text
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    image(image) {
      const tokens = image.text ? image.tokens : [{ type: "text", raw: image.href, text: image.href }];
      return this.link({ ...image, type: "link", tokens });
    },
  },
});

const ALLOWED = {
  ALLOWED_TAGS: `p br hr h1 h2 h3 h4 h5 h6 strong em del a code pre blockquote ul ol li
    table thead tbody tr th td`.split(/\s+/),
  ALLOWED_ATTR: ["href", "title", "class", "align", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(https?:\/\/|mailto:)/i,
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
  RETURN_DOM_FRAGMENT: true as const,
};

export const blocksIn = (text: string) => marked.lexer(text);

/** `isGrowing` if more of this block may arrive. */
export function drawn(block: Token, isGrowing = false): ComponentChild {
  const clean = DOMPurify.sanitize(marked.parser([block]), ALLOWED);
  return clean && childrenOf(clean, isGrowing);
}

function childrenOf(parent: Node, isGrowing: boolean): ComponentChild[] {
  return [...parent.childNodes].map((node) =>
    node instanceof Element ? nodeFor(node, isGrowing) : node.textContent,
  );
}

function nodeFor(element: Element, isGrowing: boolean): ComponentChild {
  if (element.localName === "pre") {
    const language = element.firstElementChild?.className.replace("language-", "").toLowerCase();
    const text = element.textContent.replace(/\n$/, "");
    if (language === "mermaid" && !isGrowing) return <Diagram source={text} />;
    return <Code text={text} language={language} isGrowing={isGrowing} />;
  }
  const attributes = Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value]));
  const children = childrenOf(element, isGrowing);
  if (element.localName === "table") return <WideTable rows={children} />;
  if (element.localName !== "a") return h(element.localName, attributes, children);
  if (!attributes.href) return children;
  return h("a", { ...attributes, target: "_blank", rel: "noopener noreferrer" }, children);
}

function WideTable({ rows }: { rows: ComponentChild }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard
    <figure class="wide-table" aria-label={words.table} tabIndex={0}>
      <table>{rows}</table>
    </figure>
  );
}
