import { Sparkles, Workflow } from "lucide-preact";
import { useAnswer } from "../api/hooks";
import { may, useMe } from "../api/session";
import type { Place } from "../shell/place";
import type { Partner } from "./partners";
import { words } from "./words";

const MAX_EXAMPLES = 6;

export function Welcome(props: { partner: Partner; place?: Place; onChoose: (text: string) => void }) {
  const { name, kind, label, about } = props.partner;
  const me = useMe();
  const skills = useAnswer(
    "list_assistant_skills",
    kind === "agent" ? { ...props.place, agent: name } : null,
  );
  const phrases = new Set(skills.data?.items.flatMap((skill) => skill.triggerPhrases));
  const forAdmins = [words.listApplications, words.drawRoles, words.listAdmins, words.recentRefusals];
  const builtIn = new Map([
    ["assistant", may(me, "list_roles") ? forAdmins : []],
    ["builder", [words.buildHelpdesk, words.listDefinitions]],
  ]);
  const examples = [...phrases, ...(builtIn.get(name) ?? [])].slice(0, MAX_EXAMPLES);
  const Icon = kind === "agent" ? Sparkles : Workflow;
  return (
    <div class="chat-welcome">
      <Icon size={26} strokeWidth={1.6} aria-hidden />
      <h2>{label}</h2>
      <p class="muted">{about ?? words.aboutWorkflow}</p>
      <ul aria-label={words.examples}>
        {(examples.length || skills.isLoading ? examples : [words.whatCanYouDo]).map((text) => (
          <li key={text}>
            <button type="button" onClick={() => props.onChoose(text)}>
              {text}
            </button>
          </li>
        ))}
      </ul>
    </div>
  );
}
