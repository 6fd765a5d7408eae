import { signal } from "@preact/signals";
import { MapPin, Maximize2, SquarePen, X } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { useAnswer } from "../api/hooks";
import { isPanelOpen, place } from "../shell/place";
import { Button } from "../ui/Button";
import { Failure } from "../ui/Notices";
import { common } from "../ui/words";
import { Conversation } from "./Conversation";
import { Chat } from "./chats";
import { usePartners } from "./partners";
import { words } from "./words";

const current = signal(new Chat());

function close() {
  isPanelOpen.value = false;
}

export default function Panel() {
  const [chat, here] = [current.value, place.value];
  const [, navigate] = useLocation();
  const chosen = useAnswer("get_assistant", here);
  const own = chat.about.value?.agent_id;
  const { named } = usePartners();
  // A page outside any app has no say in who answers.
  const agent = (here.appName ? undefined : (own ?? named("assistant")?.name)) ?? chosen.data?.agent.name;
  const steps = [here.appName, here.objectName, here.recordId, here.viewName].filter(Boolean);

  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    function onKeyDown(event: KeyboardEvent) {
      const isTaken = event.isComposing || event.defaultPrevented; // as by a picker's list
      if (event.key === "Escape" && !isTaken && !document.querySelector("dialog[open]")) close();
    }
    addEventListener("keydown", onKeyDown);
    return () => {
      removeEventListener("keydown", onKeyDown);
      if (document.activeElement?.closest(".panel")) opener?.focus();
    };
  }, []);

  function startAfresh() {
    current.value = new Chat();
    current.value.typed.value = chat.typed.value;
    chat.typed.value = "";
  }

  function send(to: string) {
    if (own && own !== to) startAfresh(); // a conversation keeps its agent
    current.value.ask(to, here);
  }

  function enlarge() {
    navigate(`/ai/chat/${chat.id}`);
    close();
  }

  return (
    <div class="chat-panel">
      <header class="chat-header">
        <h2>{named(own ?? agent)?.label ?? words.assistant}</h2>
        {own && <Button icon={SquarePen} label={words.newChat} onClick={startAfresh} />}
        {own && <Button icon={Maximize2} label={words.enlarge} onClick={enlarge} />}
        <Button icon={X} label={common.close} onClick={close} />
      </header>
      <Failure error={chosen.error} retry={chosen.refetch} />
      <Conversation chat={chat} agent={agent} place={here} onSend={send}>
        {steps.length > 0 && (
          <span class="chat-context" title={words.context}>
            <MapPin size={12} aria-hidden />
            <span class="unseen">{words.context}</span>
            <span>{steps.join(" › ")}</span>
          </span>
        )}
      </Conversation>
    </div>
  );
}
