import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_PIXELS = 24;

/** Keeps a scroller at its end as it grows, for as long as the reader leaves it there. */
export function useStickingToEnd() {
  const scroller = useRef<HTMLDivElement>(null);
  const [isAway, setAway] = useState(false);
  const state = useRef({ sticks: true, top: 0, isUnfolding: false }).current;

  function toEnd() {
    const element = scroller.current;
    if (!element) return;
    element.scrollTop = element.scrollHeight;
    Object.assign(state, { sticks: true, top: element.scrollTop });
  }

  /** Only a move upwards lets go: the end also recedes when something is added. */
  function onScroll() {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const gap = scrollHeight - scrollTop - clientHeight;
    state.sticks = scrollTop < state.top ? gap < 2 : state.sticks || gap < NEAR_PIXELS;
    state.top = scrollTop;
    setAway(!state.sticks);
  }

  /** Holds what the reader sees in place while something is put above it. */
  async function keepingPlace(add: () => Promise<void>) {
    const anchor = scroller.current?.querySelector(".chat-turns > article:nth-of-type(2)");
    const before = anchor?.getBoundingClientRect().top;
    await add();
    requestAnimationFrame(() => {
      if (anchor && before !== undefined)
        scroller.current?.scrollBy(0, anchor.getBoundingClientRect().top - before);
    });
  }

  useLayoutEffect(() => {
    // What the reader unfolds stays under their pointer.
    scroller.current?.addEventListener("click", ({ target }) => {
      state.isUnfolding = Boolean((target as Element).closest("summary"));
    });
    const observer = new ResizeObserver(() => {
      if (state.isUnfolding) {
        Object.assign(state, { sticks: false, isUnfolding: false });
        onScroll();
      }
      if (state.sticks) toEnd();
    });
    for (const element of [scroller.current, scroller.current?.firstElementChild]) {
      if (element) observer.observe(element);
    }
    return () => observer.disconnect();
  }, []);

  return { scroller, isAway, toEnd, onScroll, keepingPlace };
}
