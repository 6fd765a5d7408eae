import type { Shapes } from "../api/client";
import { useAnswer } from "../api/hooks";

export type Plan = Shapes["PendingAction"];

const POLL_SECONDS = 15;

/** The inbox and its badge share one answer. */
export const useWaiting = () =>
  useAnswer("list_pending_actions", { status: "pending", limit: 100 }, { everySeconds: () => POLL_SECONDS });
