import "./diagram.css";
import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { Maximize2, ZoomIn, ZoomOut } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { Copy } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { Loading } from "../ui/Notices";
import { isDark } from "../ui/preferences";
import { Code } from "./Code";
import { draw, type Picture } from "./drawing";
import { words } from "./words";

const SMALLEST_READABLE = 0.7;
const ZOOMS = [0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3];

export function Diagram({ source, label = words.diagram }: { source: string; label?: string }) {
  const [isEnlarged, setEnlarged] = useState(false);
  const { data: picture, isPending } = useQuery({
    queryKey: ["diagram", source, isDark()],
    queryFn: () => draw(source),
    staleTime: "static",
    placeholderData: keepPreviousData,
  });
  if (isPending) return <Loading />;
  if (!picture) {
    return (
      <div class="undrawn">
        <Code text={source} language="mermaid" />
        <small>{words.undrawn}</small>
      </div>
    );
  }
  return (
    <div class="diagram">
      <Canvas picture={picture} label={label} />
      <div class="diagram-tools">
        <Copy text={source} />
        <Button icon={Maximize2} label={words.enlarge} onClick={() => setEnlarged(true)} />
      </div>
      {isEnlarged && <Enlarged picture={picture} label={label} onClose={() => setEnlarged(false)} />}
    </div>
  );
}

/** With no `zoom` it shrinks to fit while it can still be read, and then scrolls. */
function Canvas({
  picture: { url, width, height },
  label,
  zoom,
}: {
  picture: Picture;
  label: string;
  zoom?: number;
}) {
  const size = { minWidth: `${width * (zoom ?? SMALLEST_READABLE)}px`, maxWidth: `${width * (zoom ?? 1)}px` };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard
    <div class="diagram-canvas" tabIndex={0}>
      <img src={url} alt={label} width={Math.ceil(width)} height={Math.ceil(height)} style={size} />
    </div>
  );
}

function Enlarged({ onClose, ...shown }: { picture: Picture; label: string; onClose: () => void }) {
  const [zoom, setZoom] = useState(1);
  const zoomBy = (step: number) => setZoom(ZOOMS[ZOOMS.indexOf(zoom) + step] ?? zoom);
  return (
    <Dialog title={shown.label} onClose={onClose}>
      <Canvas {...shown} zoom={zoom} />
      <div class="pager">
        <Button icon={ZoomOut} label={words.zoomOut} onClick={() => zoomBy(-1)} />
        <output>{zoom * 100}%</output>
        <Button icon={ZoomIn} label={words.zoomIn} onClick={() => zoomBy(1)} />
      </div>
    </Dialog>
  );
}
