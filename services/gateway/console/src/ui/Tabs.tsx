import { Link, useLocation } from "wouter-preact";

/** Links to sibling pages. */
export function Tabs({ label, tabs }: { label: string; tabs: { href: string; title: string }[] }) {
  const [path] = useLocation();
  return (
    <nav class="page-tabs" aria-label={label}>
      {tabs.map(({ href, title }) => (
        <Link key={href} href={href} aria-current={href === path ? "page" : undefined}>
          {title}
        </Link>
      ))}
    </nav>
  );
}
