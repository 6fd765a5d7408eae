import { AppWindow, History, Route, ShieldCheck, Users } from "lucide-preact";
import type { Name } from "../api/client";
import { may } from "../api/session";
import type { PageEntry, Section } from "../shell/pages";
import { titles } from "./titles";

type View = keyof typeof titles;
type Place = PageEntry & { view: View };

function place(view: View, path: string, needs: Name, load: Place["load"], icon?: typeof Users): Place {
  const href = `/access/${path}`;
  const title = () => (view === "roles" ? titles.rolesAndPermissions : titles[view]);
  return { view, path: href, load, isOpenTo: (me) => may(me, needs), link: icon && { href, icon, title } };
}

const list = (kind: keyof typeof import("./lists")) => async () => ({
  default: (await import("./lists"))[kind],
});

/** A page whose path continues another's is a tab of it. */
export const places = [
  place("applications", "applications", "list_applications", list("Applications"), AppWindow),
  place("diagram", "applications/diagram", "get_rbac_diagram", () => import("./Relationships")),
  place("users", "users", "list_users", list("Users"), Users),
  place("userRoles", "users/roles", "list_user_roles", list("UserRoles")),
  place("roles", "roles", "list_roles", list("Roles"), ShieldCheck),
  place("permissions", "roles/permissions", "list_permissions", list("Permissions")),
  place("categories", "roles/categories", "list_categories", list("Categories")),
  place("holders", "roles/holders", "who_can", () => import("./Holders")),
  place("resources", "resources", "list_resources", list("Resources"), Route),
  place("explain", "resources/explain", "explain_access", () => import("./Explain")),
  place("changes", "changes", "list_changes", () => import("./Changes"), History),
];

export const section: Section = { title: () => titles.access, pages: places };
