import "./shell.css";
import { Compass, Menu, Sparkles } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { Redirect, Route, Switch, useLocation } from "wouter-preact";
import { section as access } from "../access/section";
import { SignInForm } from "../account/SignIn";
import { section as account } from "../account/section";
import { hasExpired } from "../api/client";
import { signOut, useMe } from "../api/session";
import { section as audit } from "../audit/section";
import { section as build } from "../build/section";
import { section as chat } from "../chat/section";
import { section as records } from "../records/section";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Notices";
import { Page } from "../ui/Page";
import { GoTo } from "./GoTo";
import { Navigation, togglePanel } from "./Navigation";
import { OnDemand } from "./OnDemand";
import { isPanelOpen } from "./place";
import { words } from "./words";

const SECTIONS = [chat, records, access, build, audit, account];

export function Shell() {
  const me = useMe();
  const [path] = useLocation();
  const [isMenuOpen, setMenuOpen] = useState(false);
  const [isGoing, setGoing] = useState(false);
  const sections = SECTIONS.map((section) => ({
    ...section,
    pages: section.pages.filter((page) => page.isOpenTo?.(me) ?? true),
  })).filter((section) => section.pages.length);

  useEffect(() => setMenuOpen(false), [path, isPanelOpen.value]);
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const isTyping = (event.target as Element).matches("input, textarea, select");
      const search = () => document.querySelector<HTMLElement>("main [type=search]")?.focus();
      const withModifier = { k: () => setGoing(true), j: togglePanel }[event.key];
      const act = event.ctrlKey || event.metaKey ? withModifier : event.key === "/" && !isTyping && search;
      if (!act) return;
      event.preventDefault();
      act();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  return (
    <div class={`shell ${isMenuOpen ? "menu-open" : ""}`}>
      <a class="skip" href="#page">
        {words.skip}
      </a>
      <header class="bar">
        <Button
          icon={Menu}
          label={words.menu}
          aria-expanded={isMenuOpen}
          onClick={() => setMenuOpen(!isMenuOpen)}
        />
        Deputy
        <Button icon={Sparkles} label={words.ask} aria-expanded={isPanelOpen.value} onClick={togglePanel} />
      </header>
      <Navigation sections={sections} onSearch={() => setGoing(true)} />
      <main id="page" tabIndex={-1}>
        <Switch>
          <Route path="/">
            <Redirect to="/ai/chat" replace />
          </Route>
          {sections
            .flatMap((section) => section.pages)
            .map((page) => (
              <Route key={page.path} path={page.path}>
                <OnDemand key={page.path} name={page.path} load={page.load} />
              </Route>
            ))}
          <Route>
            <Page title={words.notFound}>
              <Empty icon={Compass} title={words.noPage} />
            </Page>
          </Route>
        </Switch>
      </main>
      {isPanelOpen.value && (
        <aside class="panel" aria-label={words.ask}>
          <OnDemand name="panel" load={() => import("../chat/Panel")} />
        </aside>
      )}
      {isGoing && <GoTo onClose={() => setGoing(false)} />}
      {hasExpired.value && (
        <Dialog title={words.expired} onClose={signOut} ignoresEscape>
          <SignInForm initial={{ username: me.user.username, environment: me.environment }} />
        </Dialog>
      )}
    </div>
  );
}
