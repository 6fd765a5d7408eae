import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../api/hooks";
import { Button } from "./Button";
import { Failure } from "./Notices";
import { common } from "./words";

interface Props {
  title: string;
  onClose: () => void;
  wide?: boolean;
  /** For when closing would lose something: only its button closes it. */
  ignoresEscape?: boolean;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, ignoresEscape, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close(); // which gives the focus back
  }, []);
  // Taking it away closes it too, which must not dismiss a dialog that takes its place.
  const closed = () => dialog.current?.isConnected && onClose();
  return (
    <dialog
      onKeyDown={(event) => ignoresEscape && event.key === "Escape" && event.preventDefault()}
      ref={dialog}
      class={wide ? "wide" : ""}
      aria-labelledby={id}
      onClose={closed}
    >
      <h2 id={id}>{title}</h2>
      {children}
      <Button class="dismiss" icon={X} label={common.close} onClick={onClose} />
    </dialog>
  );
}

/** Asks before something that destroys. It stays open, and says why, if that fails. */
export function Confirm(props: Props & { act: () => Promise<unknown>; verb?: string }) {
  const action = useAction(() => props.act().then(props.onClose));
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <p>{props.children}</p>
      <Failure error={action.error} />
      <div class="buttons">
        <Button onClick={props.onClose}>{common.cancel}</Button>
        <Button kind="danger" disabled={action.isPending} onClick={() => action.mutate()}>
          {props.verb ?? common.delete}
        </Button>
      </div>
    </Dialog>
  );
}
