import { Badge } from "../ui/Notices";
import { useWaiting } from "./plans";

/** How many plans wait for this person, rather than for someone else. */
export function WaitingCount() {
  const theirs = useWaiting().data?.items.filter((plan) => plan.can.approve).length;
  return theirs ? <Badge tone="accent">{theirs}</Badge> : null;
}
