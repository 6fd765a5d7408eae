import { Badge, type Tone } from "../ui/Notices";
import type { Plan } from "./plans";
import { words } from "./words";

const TONES: Partial<Record<Plan["status"], Tone>> = {
  pending: "warn",
  approved: "accent",
  executed: "good",
  failed: "bad",
};

export function Status({ plan }: { plan: Plan }) {
  if (plan.undone_at) return <Badge>{words.undone}</Badge>;
  return <Badge tone={TONES[plan.status]}>{words[plan.status]}</Badge>;
}
