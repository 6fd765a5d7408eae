import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { Dialog } from "../ui/Dialog";
import { common } from "../ui/words";
import { words } from "./words";

/** Reaches any page in the navigation by typing part of its name. */
export function GoTo({ onClose }: { onClose: () => void }) {
  const [, navigate] = useLocation();
  const [text, setText] = useState("");
  const [at, setAt] = useState(0);
  const found = [...document.querySelectorAll<HTMLAnchorElement>(".shell > nav a")]
    .map((link) => ({ href: link.pathname, title: link.querySelector("span")?.textContent ?? "" }))
    .filter(({ title }) => title.toLowerCase().includes(text.trim().toLowerCase()));

  function go(href: string | undefined) {
    if (!href) return;
    onClose();
    navigate(href);
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    if (step) setAt((at + step + found.length) % found.length);
    else go(found[at]?.href);
  }

  function type(value: string) {
    setText(value);
    setAt(0);
  }

  return (
    <Dialog title={words.goTo} onClose={onClose}>
      <input
        aria-label={words.goTo}
        value={text}
        onKeyDown={onKeyDown}
        onInput={(event) => type(event.currentTarget.value)}
      />
      <div class="destinations">
        {found.map(({ href, title }, index) => (
          <button
            type="button"
            key={href}
            aria-current={index === at}
            onClick={() => go(href)}
            ref={(element) => {
              if (index === at) element?.scrollIntoView({ block: "nearest" });
            }}
          >
            {title}
          </button>
        ))}
        {!found.length && <p class="muted">{common.nothingFound}</p>}
      </div>
    </Dialog>
  );
}
