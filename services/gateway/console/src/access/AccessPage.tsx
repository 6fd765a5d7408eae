import "./access.css";
import { AppWindow } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Fragment } from "preact";
import { useEffect } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { useAnswer } from "../api/hooks";
import { useMe } from "../api/session";
import { usePlace } from "../shell/place";
import { useFilters } from "../ui/filters";
import { Empty, Failure, Loading } from "../ui/Notices";
import { Page } from "../ui/Page";
import { remembered } from "../ui/preferences";
import { Tabs } from "../ui/Tabs";
import { Picker } from "./Picker";
import { places } from "./section";
import { sources } from "./sources";
import { titles } from "./titles";
import { words } from "./words";

const lastApp = remembered<string>("application", "");

export function AccessPage(props: {
  app?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  const me = useMe();
  const [, , group, tab] = useLocation()[0].toLowerCase().split("/");
  const siblings = places.filter((place) => place.path.split("/")[2] === group && place.isOpenTo?.(me));
  const view = siblings.find((place) => place.path.split("/")[3] === (tab || undefined))?.view ?? "access";
  usePlace({ viewName: props.app ? `${view} of application ${props.app}` : view });
  return (
    <Page title={titles[view]} actions={props.actions}>
      {siblings.length > 1 && (
        <Tabs
          label={titles.access}
          tabs={siblings.map((place) => ({ href: place.path, title: titles[place.view] }))}
        />
      )}
      {props.children}
    </Page>
  );
}

/** The address's application, or else the last one used, if it is still open to this person, or the first. */
function useApp() {
  const { filters, setFilters } = useFilters();
  const like = useAnswer(
    "list_applications",
    filters.app ? null : { key: lastApp.value, sort: "+id", limit: 100 },
  );
  const kept = like.data?.applications.find(({ id }) => id === lastApp.value)?.id;
  const isLost = !filters.app && like.data && !kept;
  const first = useAnswer("list_applications", isLost ? { sort: "+id", limit: 1 } : null);
  const isChecking = like.isFetching || first.isFetching;
  const app = filters.app ?? (isChecking ? undefined : (kept ?? first.data?.applications[0]?.id));
  useEffect(() => {
    if (!app) return;
    lastApp.value = app;
    if (!filters.app) setFilters({ app, page: filters.page });
  }, [app, filters.app]);
  return { app, hasNone: !isChecking && first.data?.total === 0, error: like.error ?? first.error };
}

type Part = (app: string) => ComponentChildren;

/** A page about one application, with the switcher. */
export function InApp({ actions, children }: { actions?: Part; children: Part }) {
  const { app, hasNone, error } = useApp();
  const { setFilters } = useFilters();
  if (!app) {
    return (
      <AccessPage>
        <Failure error={error} />
        {hasNone ? (
          <Empty icon={AppWindow} title={words.noApplication}>
            {words.noApplicationHelp}
          </Empty>
        ) : (
          !error && <Loading />
        )}
      </AccessPage>
    );
  }
  const switcher = (
    <Picker
      attributes={{ "aria-label": words.appID, required: true }}
      icon={AppWindow}
      source={sources.applications}
      value={app}
      onChange={(id) => setFilters({ app: String(id), permID: "" })}
    />
  );
  return (
    <AccessPage
      app={app}
      actions={
        <>
          {switcher}
          {actions?.(app)}
        </>
      }
    >
      <Fragment key={app}>{children(app)}</Fragment>
    </AccessPage>
  );
}
