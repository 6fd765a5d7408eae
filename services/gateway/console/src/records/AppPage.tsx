import "./records.css";
import { Compass, LayoutGrid, Sparkles } from "lucide-preact";
import { Redirect, useParams } from "wouter-preact";
import type { Shapes } from "../api/client";
import { useAnswer } from "../api/hooks";
import { isPanelOpen, usePlace } from "../shell/place";
import { words as shell } from "../shell/words";
import { Button } from "../ui/Button";
import { Empty, Loaded } from "../ui/Notices";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import type { Usable } from "./fields";
import { RecordList } from "./RecordList";
import { RecordPage } from "./RecordPage";
import { words } from "./words";

export default function AppPage() {
  const { app, object, record } = useParams<{ app: string; object?: string; record?: string }>();
  const apps = useAnswer("list_apps", {});
  const usable = useAnswer("list_usable_objects", {});
  usePlace({ appName: app, objectName: object, recordId: record });

  function page(found: Shapes["App"] | undefined, all: Usable[]) {
    const own = found?.objects.flatMap((name) => all.filter((one) => one.name === name)) ?? [];
    const shown = own.find(({ name }) => name === object);
    if (!found || (object && !shown)) {
      return (
        <Page title={shell.notFound}>
          <Empty icon={Compass} title={words.noApp} />
        </Page>
      );
    }
    if (!shown)
      return own[0] ? <Redirect to={`/apps/${app}/${own[0].name}`} replace /> : <Bare app={found} />;
    if (record) return <RecordPage key={record} app={found} object={shown} id={record} />;
    const tabs = own.map(({ name, label }) => ({ href: `/apps/${app}/${name}`, title: label }));
    return (
      <RecordList key={object} app={found} object={shown}>
        <Tabs label={words.objects} tabs={tabs} />
      </RecordList>
    );
  }

  return (
    <Loaded query={apps}>
      {({ items }) => (
        <Loaded query={usable}>
          {(all) =>
            page(
              items.find(({ name }) => name === app),
              all.items,
            )
          }
        </Loaded>
      )}
    </Loaded>
  );
}

function Bare({ app }: { app: Shapes["App"] }) {
  function ask() {
    isPanelOpen.value = true;
  }
  return (
    <Page title={app.label}>
      <Empty icon={LayoutGrid} title={words.noObjects}>
        <Button icon={Sparkles} onClick={ask}>
          {words.ask}
        </Button>
      </Empty>
    </Page>
  );
}
