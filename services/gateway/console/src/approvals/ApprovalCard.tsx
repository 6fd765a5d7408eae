import "./approvals.css";
import { ShieldCheck, ShieldQuestion, ShieldX } from "lucide-preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { useAnswer } from "../api/hooks";
import { moment } from "../ui/format";
import { Failure, Loading } from "../ui/Notices";
import { Afterwards } from "./Afterwards";
import { Decision } from "./Decision";
import { Effects } from "./Effects";
import type { Plan } from "./plans";
import { Status } from "./Status";
import { words } from "./words";

interface Props {
  id: string;
  /** Called once the answer goes on, whoever decided the plan and wherever. */
  onResumed?: (run: string) => void;
  /** The plan, if a list that is kept fresh already has it. */
  listed?: Plan;
}

const SECONDS_BETWEEN_LOOKS: Partial<Record<Plan["status"], number>> = { pending: 3, approved: 2 };

export function ApprovalCard({ id, onResumed, listed }: Props) {
  const last = useRef(listed);
  const { data, error, refetch } = useAnswer("get_pending_action", listed ? null : { id }, {
    everySeconds: (plan) => plan && SECONDS_BETWEEN_LOOKS[plan.status],
  });
  const plan = listed ?? data ?? last.current;
  const run = plan?.resumed_run_id;
  last.current = plan;
  useEffect(() => {
    if (run) onResumed?.(run);
  }, [run]);
  if (plan) return <Card key={id} plan={plan} />;
  return error ? <Failure error={error} retry={refetch} /> : <Loading />;
}

function Card({ plan }: { plan: Plan }) {
  const [title, card] = [useId(), useRef<HTMLElement>(null)];
  const isWaiting = plan.status === "pending";
  const Icon = isWaiting
    ? ShieldQuestion
    : ["approved", "executed"].includes(plan.status)
      ? ShieldCheck
      : ShieldX;
  return (
    <article
      ref={card}
      class={`plan card ${plan.can.approve ? "yours" : ""}`}
      aria-labelledby={title}
      tabIndex={-1}
    >
      <header>
        <Icon size={18} aria-hidden />
        <strong id={title}>{headline(plan)}</strong>
        <Status plan={plan} />
        <small>
          {words.askedBy(plan.proposed_by, moment(plan.proposed_at))}
          {isWaiting && ` · ${words.expires(moment(plan.expires_at))}`}
          {plan.decided_by && plan.status !== "expired" && ` · ${words.decidedAt(moment(plan.decided_at))}`}
        </small>
      </header>
      <Effects plan={plan} />
      {/* The buttons go once they are used, and the focus must not go with them. */}
      {isWaiting ? <Decision plan={plan} onSent={() => card.current?.focus()} /> : <Afterwards plan={plan} />}
    </article>
  );
}

function headline({ status, can, needs_approver, proposed_by, decided_by }: Plan) {
  if (status === "expired") return words.nobodyDecided;
  if (status !== "pending")
    return (status === "rejected" ? words.rejectedBy : words.approvedBy)(decided_by ?? "");
  if (can.approve) return needs_approver ? words.needsYourApproval : words.needsYourConfirmation;
  return needs_approver ? words.waitsForApprover : words.waitsFor(proposed_by);
}
