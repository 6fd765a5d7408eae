import { ArrowUp, Square } from "lucide-preact";
import type { ComponentChildren, RefObject } from "preact";
import { useAction } from "../api/hooks";
import { Button } from "../ui/Button";
import { Failure } from "../ui/Notices";
import type { Chat } from "./chats";
import { words } from "./words";

interface Props {
  chat: Chat;
  box: RefObject<HTMLTextAreaElement>;
  placeholder: string;
  /** Left out while nothing can be sent. */
  onSend?: () => void;
  children?: ComponentChildren;
}

export function Composer({ chat, box, placeholder, onSend, children }: Props) {
  const stopping = useAction(() => chat.stop());
  const isAnswering = Boolean(chat.answering.value);
  const maySend = Boolean(onSend && !isAnswering && chat.typed.value.trim());

  function act(event: Event) {
    event.preventDefault();
    if (maySend) onSend?.();
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends a composition before the Enter that confirms it, which only has this code.
    const isComposing = event.isComposing || event.keyCode === 229;
    if (event.key === "Enter" && !event.shiftKey && !isComposing) act(event);
  }

  function press(event: Event) {
    if (isAnswering) stopping.mutate();
    else act(event);
    box.current?.focus();
  }

  return (
    <>
      <Failure error={isAnswering ? stopping.error : null} />
      <div class="chat-composer">
        <textarea
          ref={box}
          rows={1}
          aria-label={words.message}
          placeholder={placeholder}
          enterkeyhint="send"
          value={chat.typed.value}
          onKeyDown={onKeyDown}
          onInput={(event) => {
            chat.typed.value = event.currentTarget.value;
          }}
        />
        <div class="row">{children}</div>
        <Button
          kind="primary"
          icon={isAnswering ? Square : ArrowUp}
          label={isAnswering ? words.stop : words.send}
          disabled={!isAnswering && !maySend}
          onClick={press}
        />
      </div>
    </>
  );
}
