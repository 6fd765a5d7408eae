import { Check } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { call, Refusal } from "../api/client";
import { refresh, useAction } from "../api/hooks";
import { OperationForm } from "../forms/Form";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/Notices";
import type { Plan } from "./plans";
import { words } from "./words";

export function Decision({ plan, onSent }: { plan: Plan; onSent: () => void }) {
  const { id, can, preview } = plan;
  const [isRejecting, setRejecting] = useState(false);
  const firstDigest = useRef(preview.digest);
  // A refusal is news too: the plan has changed, or someone else has decided it.
  const approval = useAction(() =>
    call("approve_pending_action", { id, digest: preview.digest }).then(onSent).finally(refresh),
  );
  const isAskedAgain = approval.error instanceof Refusal && approval.error.code === "ERR_PLAN_CHANGED";

  function rejected() {
    setRejecting(false);
    requestAnimationFrame(onSent);
  }

  return (
    <>
      {preview.digest !== firstDigest.current && (
        <p class="caution" role="alert">
          {words.changedSince}
        </p>
      )}
      {!isAskedAgain && <Failure error={approval.error} />}
      {can.reject && (
        <div class="row">
          {can.approve && (
            <Button
              kind="primary"
              icon={Check}
              aria-busy={approval.isPending}
              onClick={() => approval.isPending || approval.mutate()}
            >
              {words.approve}
            </Button>
          )}
          <Button disabled={approval.isPending} onClick={() => setRejecting(true)}>
            {can.approve ? words.reject : words.withdraw}
          </Button>
        </div>
      )}
      {isRejecting && (
        <Dialog
          title={can.approve ? words.rejectThis : words.withdrawThis}
          onClose={() => setRejecting(false)}
        >
          <OperationForm
            operation="reject_pending_action"
            fixed={{ id }}
            labels={words}
            hints={{ reason: words.reasonHint }}
            verb={can.approve ? words.reject : words.withdraw}
            onCancel={() => setRejecting(false)}
            onDone={rejected}
          />
        </Dialog>
      )}
    </>
  );
}
