import type { Shapes } from "../api/client";
import { useAnswer } from "../api/hooks";
import { Loaded } from "../ui/Notices";

export function ApprovalCard({ id }: { id: string; onDecided?: (plan: Shapes["PendingAction"]) => void }) {
  const plan = useAnswer("get_pending_action", { id });
  return <Loaded query={plan}>{({ preview }) => <div class="card">{preview.summary}</div>}</Loaded>;
}
