import "./sessions.css";
import { History } from "lucide-preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useLocation, useParams } from "wouter-preact";
import { Button } from "../ui/Button";
import { useFilters } from "../ui/filters";
import { Badge } from "../ui/Notices";
import { useTitle } from "../ui/Page";
import { Conversation } from "./Conversation";
import { chatNumbered, unsentChat } from "./chats";
import { usePartners } from "./partners";
import { type Change, SessionDialog } from "./SessionDialog";
import { Sessions } from "./Sessions";
import { words } from "./words";

export default function ChatPage() {
  const id = Number(useParams().id) || 0;
  const [, navigate] = useLocation();
  const { filters } = useFilters();
  const [isListOpen, setListOpen] = useState(false);
  const [change, setChange] = useState<Change>();
  const chat = useMemo(() => (id ? chatNumbered(id) : unsentChat()), [id]);
  const about = chat.about.value;
  const partners = usePartners();
  const usual = partners.named("assistant") ?? partners.all[0];
  const agent = chat.id ? about?.agent_id : filters.agent || usual?.name;
  const title = about ? about.title || words.untitled : id ? words.chats : words.newChat;
  useTitle(title);

  useLayoutEffect(() => {
    if (about && !id) navigate(`/ai/chat/${about.id}`, { replace: true });
  }, [about]);

  return (
    <div class={`chat-page ${isListOpen ? "list-open" : ""}`}>
      <header class="chat-header">
        <Button
          icon={History}
          label={words.chats}
          aria-expanded={isListOpen}
          onClick={() => setListOpen(!isListOpen)}
        />
        <h1>{title}</h1>
        {about && <Badge>{partners.named(agent)?.label ?? agent}</Badge>}
      </header>
      <Sessions current={id} onLeave={() => setListOpen(false)} onChange={setChange} />
      {change && <SessionDialog {...change} current={id} onClose={() => setChange(undefined)} />}
      <Conversation chat={chat} agent={agent} onSend={(to) => chat.ask(to)}>
        {!chat.id && agent && <Picker agent={agent} />}
      </Conversation>
    </div>
  );
}

function Picker({ agent }: { agent: string }) {
  const { setFilters } = useFilters();
  const { all, named } = usePartners();
  return (
    <select
      aria-label={words.chatWith}
      value={named(agent)?.name ?? agent}
      onChange={(event) => setFilters({ agent: event.currentTarget.value })}
    >
      {!named(agent) && <option value={agent}>{agent}</option>}
      {[...Map.groupBy(all, ({ kind }) => kind)].sort().map(([kind, group]) => (
        <optgroup key={kind} label={kind === "agent" ? words.agents : words.workflows}>
          {group.map(({ name, label }) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </optgroup>
      ))}
    </select>
  );
}
