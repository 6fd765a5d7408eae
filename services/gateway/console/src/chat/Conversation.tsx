import "./chat.css";
import { ArrowDown } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useAction } from "../api/hooks";
import type { Place } from "../shell/place";
import { Button } from "../ui/Button";
import { Failure, Loading } from "../ui/Notices";
import { Composer } from "./Composer";
import type { Chat } from "./chats";
import { usePartners } from "./partners";
import { useStickingToEnd } from "./scrolling";
import { Transcript } from "./Transcript";
import { Welcome } from "./Welcome";
import { words } from "./words";

interface Props {
  chat: Chat;
  /** Who gets the next message. */
  agent: string | undefined;
  place?: Place;
  onSend: (agent: string) => void;
  /** Shown under what is typed. */
  children?: ComponentChildren;
}

export function Conversation({ chat, agent, place, onSend, children }: Props) {
  const { scroller, isAway, toEnd, onScroll, keepingPlace } = useStickingToEnd();
  const box = useRef<HTMLTextAreaElement>(null);
  const earlier = useAction(() => keepingPlace(() => chat.readEarlier()));
  const partners = usePartners();
  const partner = partners.named(agent);
  const [about, error] = [chat.about.value, chat.error.value];
  const isEmpty = !chat.stored.value.length && !chat.answering.value;
  const isUnread = Boolean(chat.id && !about);
  const lacksModel = partner?.configured === false;

  useEffect(() => {
    chat.open();
    toEnd();
    if (matchMedia("(pointer: fine)").matches) box.current?.focus(); // a phone's keyboard would cover the page
  }, [chat]);

  function choose(text: string) {
    chat.typed.value = text;
    box.current?.focus();
  }

  function send(to: string) {
    onSend(partner?.name ?? to);
    toEnd();
  }

  return (
    <div class="chat">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard */}
      <div class="chat-scroller" ref={scroller} onScroll={onScroll} tabIndex={0}>
        <div class="chat-column">
          {chat.hasEarlier.value && (
            <Button kind="quiet" disabled={earlier.isPending} onClick={() => earlier.mutate()}>
              {words.earlier}
            </Button>
          )}
          <Failure error={earlier.error} />
          {!isEmpty && <Transcript chat={chat} />}
          {isEmpty && !isUnread && partner && <Welcome partner={partner} place={place} onChoose={choose} />}
          {isEmpty && (isUnread ? !error : partners.query.isPending) && <Loading />}
        </div>
      </div>
      <div class="chat-column">
        {isAway && <Button class="chat-to-end" icon={ArrowDown} label={words.toEnd} onClick={toEnd} />}
        <Failure error={partners.query.error} retry={partners.query.refetch} />
        <Failure error={lacksModel ? new Error(words.noModel) : null} />
        <Failure error={partners.query.data?.total === 0 ? new Error(words.nobody) : null} />
        <Failure error={error} retry={chat.id && !chat.typed.peek() ? () => chat.open() : undefined} />
        <Composer
          chat={chat}
          box={box}
          placeholder={partner ? words.messageTo(partner.label) : words.message}
          onSend={agent && !lacksModel ? () => send(agent) : undefined}
        >
          {children}
        </Composer>
      </div>
    </div>
  );
}
