import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { Link } from "wouter-preact";

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Deputy`;
  }, [title]);
}

interface Props {
  title: string;
  /** The list that this page is one of. */
  back?: { href: string; title: string };
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, back, actions, children }: Props) {
  useTitle(title);
  return (
    <div class="page">
      <header>
        {back && (
          <Link class="back" href={back.href}>
            {back.title}
          </Link>
        )}
        <h1>{title}</h1>
        {actions}
      </header>
      {children}
    </div>
  );
}
