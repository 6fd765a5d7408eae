import { Network } from "lucide-preact";
import type { Shapes } from "../api/client";
import { useAnswer } from "../api/hooks";
import { Diagram } from "../rich/Diagram";
import { quoted } from "../rich/mermaidText";
import { useFilters } from "../ui/filters";
import { Empty, Loaded } from "../ui/Notices";
import { InApp } from "./AccessPage";
import { about } from "./about";
import { Picker } from "./Picker";
import { sources } from "./sources";
import { titles } from "./titles";
import { words } from "./words";

/** Of users, roles and permissions each, and of links: more cannot be read, and takes seconds to lay out. */
const MOST = 25;
const MOST_LINKS = 200;
const OUTLINES = {
  application: ["[[", "]]"],
  user: ["([", "])"],
  role: ["{{", "}}"],
  permission: ["[", "]"],
};

export default function Relationships() {
  return <InApp>{(app) => <Graph app={app} />}</InApp>;
}

function Graph({ app }: { app: string }) {
  const {
    filters: { username },
    setFilters,
  } = useFilters();
  const graph = useAnswer("get_rbac_diagram", { id: app, username, limit: MOST });
  return (
    <>
      <div class="row">
        <Picker
          attributes={{ "aria-label": words.userID }}
          placeholder={words.allUsers}
          source={sources.usernames}
          app={app}
          value={username}
          onChange={(name) => setFilters({ username: String(name ?? "") })}
        />
        <small>{about.diagram}</small>
      </div>
      <Loaded query={graph}>
        {(found) =>
          found.linkDataArray.length ? (
            <>
              {(found.isPartial || found.linkDataArray.length > MOST_LINKS) && (
                <p class="muted">{words.partial(MOST, MOST_LINKS)}</p>
              )}
              <Diagram source={flowchart(found)} label={titles.diagram} />
            </>
          ) : (
            <Empty icon={Network} title={words.noMembers}>
              {about.members}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function flowchart({ nodeDataArray: nodes, linkDataArray: links }: Shapes["Diagram"]) {
  const ids = new Map(nodes.map(({ key }, index) => [key, `n${index}`]));
  return [
    "flowchart LR",
    ...nodes.map(({ key, text, category }) => {
      const [open, close] = OUTLINES[category];
      return `${ids.get(key)}${open}${quoted(category === "user" ? text.replace("::", " · ") : text)}${close}`;
    }),
    ...links.slice(0, MOST_LINKS).map(({ from, to }) => `${ids.get(from)} --> ${ids.get(to)}`),
  ].join("\n");
}
