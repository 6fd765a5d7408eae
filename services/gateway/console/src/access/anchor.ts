import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NARROWEST = 280;
const TALLEST = 280;
const MARGIN = 8;

/** Where a fixed list goes beside an element. An absolute one would be cut off by its dialog. */
export function useAnchor(isOpen: boolean) {
  const anchor = useRef<HTMLDivElement>(null);
  const [position, setPosition] = useState({});
  useLayoutEffect(() => {
    function follow(event?: Event) {
      const box = anchor.current?.getBoundingClientRect();
      if (!box || (event?.target instanceof Node && !event.target.contains(anchor.current))) return;
      const width = Math.max(box.width, NARROWEST);
      const [above, below] = [box.top - MARGIN, innerHeight - box.bottom - MARGIN];
      const isBelow = below >= Math.min(above, TALLEST);
      setPosition({
        width: `${width}px`,
        left: `${Math.min(box.left, innerWidth - width - MARGIN)}px`,
        maxHeight: `${Math.min(TALLEST, isBelow ? below : above)}px`,
        ...(isBelow ? { top: `${box.bottom}px` } : { bottom: `${innerHeight - box.top}px` }),
      });
    }
    if (!isOpen) return;
    const closing = new AbortController();
    for (const type of ["scroll", "resize"])
      addEventListener(type, follow, { capture: true, signal: closing.signal });
    follow();
    return () => closing.abort();
  }, [isOpen]);
  return { anchor, position };
}
