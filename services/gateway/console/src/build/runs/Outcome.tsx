import type { Shapes } from "../../api/client";
import { count } from "../../ui/format";
import { Badge, type Tone } from "../../ui/Notices";
import { outcomes } from "./words";

const TONES: Record<string, Tone> = {
  stop: "good",
  failed: "bad",
  held: "warn",
  length: "warn",
  unfinished: "warn",
};

export function Outcome({ of }: { of: string }) {
  return <Badge tone={TONES[of]}>{outcomes[of as keyof typeof outcomes] ?? of}</Badge>;
}

export function tokens({ input, output, estimated }: Shapes["Run"]["usage"]) {
  return input || output ? `${estimated ? "≈ " : ""}${count(input)} → ${count(output)}` : "";
}
