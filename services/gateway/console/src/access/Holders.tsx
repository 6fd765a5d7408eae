import { KeySquare, UserSearch } from "lucide-preact";
import { useAnswer } from "../api/hooks";
import { useFilters } from "../ui/filters";
import { Badge, Empty, Loaded } from "../ui/Notices";
import { PAGE_SIZE, Pager, Table } from "../ui/Table";
import { InApp } from "./AccessPage";
import { about } from "./about";
import { Ids } from "./kind";
import { Picker } from "./Picker";
import { sources } from "./sources";
import { titles } from "./titles";
import { words } from "./words";

export default function Holders() {
  return <InApp>{(app) => <OfPermission app={app} />}</InApp>;
}

function OfPermission({ app }: { app: string }) {
  const {
    filters: { permID },
    page,
    setFilters,
  } = useFilters();
  const found = useAnswer("who_can", permID ? { appID: app, permID, page, limit: PAGE_SIZE } : null);
  return (
    <>
      <div class="row">
        <Picker
          attributes={{ "aria-label": words.permID, required: true }}
          icon={KeySquare}
          placeholder={words.permID}
          source={sources.permissions}
          app={app}
          value={permID}
          onChange={(id) => setFilters({ permID: String(id) })}
        />
        {found.data?.roles[0] && (
          <>
            <small>{words.rolesWithIt}</small>
            <Ids ids={found.data.roles} />
          </>
        )}
      </div>
      {!permID && <Empty icon={UserSearch} title={about.holders} />}
      {permID && (
        <Loaded query={found}>
          {({ holders, total }) =>
            total ? (
              <>
                <Table
                  label={titles.holders}
                  rows={holders}
                  keyOf={(row) => row.userID}
                  columns={[
                    { title: words.userID, cell: (row) => row.username },
                    { title: words.through, cell: (row) => row.through.join(", ") },
                    {
                      title: words.status,
                      cell: (row) => (
                        <Badge tone={row.canSignIn ? "good" : "warn"}>
                          {row.canSignIn ? words.active : words.cannotSignIn}
                        </Badge>
                      ),
                    },
                  ]}
                />
                <Pager total={total} />
              </>
            ) : (
              <Empty icon={UserSearch} title={words.noHolders} />
            )
          }
        </Loaded>
      )}
    </>
  );
}
