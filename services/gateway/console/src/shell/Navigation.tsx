import { type LucideIcon, Search, Sparkles } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Link, useLocation } from "wouter-preact";
import { useMe } from "../api/session";
import logo from "./logo.svg";
import type { Section } from "./pages";
import { isPanelOpen } from "./place";
import { words } from "./words";

const MODIFIER = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl ";

export function NavLink(props: { href: string; icon: LucideIcon; children: ComponentChildren }) {
  const [path] = useLocation();
  const isCurrent = `${path}/`.startsWith(`${props.href}/`);
  return (
    <Link href={props.href} aria-current={isCurrent ? "page" : undefined}>
      <props.icon size={16} aria-hidden />
      {props.children}
    </Link>
  );
}

export function Navigation({ sections, onSearch }: { sections: Section[]; onSearch: () => void }) {
  const me = useMe();
  return (
    <nav aria-label={words.menu}>
      <div class="brand">
        <img src={logo} alt="" width={22} height={22} />
        Deputy
        {me.environment !== "default" && <small>{me.environment}</small>}
      </div>
      <div class="group">
        <button type="button" onClick={onSearch}>
          <Search size={16} aria-hidden />
          {words.goTo}
          <kbd aria-hidden>{MODIFIER}K</kbd>
        </button>
        <button type="button" aria-expanded={isPanelOpen.value} onClick={togglePanel}>
          <Sparkles size={16} aria-hidden />
          {words.ask}
          <kbd aria-hidden>{MODIFIER}J</kbd>
        </button>
      </div>
      {sections.map((section) => (
        <div class="group" key={section}>
          {section.title && <h2>{section.title()}</h2>}
          {section.pages.map(
            ({ link }) =>
              link && (
                <NavLink key={link.href} href={link.href} icon={link.icon}>
                  <span>{link.title()}</span>
                  {link.badge && <link.badge />}
                </NavLink>
              ),
          )}
          {section.links && <section.links />}
        </div>
      ))}
    </nav>
  );
}

export function togglePanel() {
  isPanelOpen.value = !isPanelOpen.value;
}
