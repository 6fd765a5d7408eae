// What each picker offers. The server searches, so the number of rows does not matter.

import { call } from "../api/client";
import { words } from "./words";

export type Id = string | number;
export interface Choice {
  id: Id;
  /** Shown in place of an id that means nothing to people. */
  label?: string;
  note?: string;
}
export type Source = (key: string, appID: string) => Promise<{ choices: Choice[]; total: number }>;

const first = (key: string, sort = "+id") => ({ key, sort, ignoreCase: true, limit: 20 });
const named = ({ id, name }: { id: string; name: string }) => ({ id, note: name === id ? "" : name });

const applications: Source = async (key) => {
  const found = await call("list_applications", first(key));
  return { choices: found.applications.map(named), total: found.total };
};

const permissions: Source = async (key, appID) => {
  const found = await call("list_permissions", { appID, ...first(key) });
  return { choices: found.permissions.map(named), total: found.total };
};

const roles: Source = async (key, appID) => {
  const found = await call("list_roles", { appID, ...first(key) });
  return { choices: found.roles.map(named), total: found.total };
};

const categories: Source = async (key, appID) => {
  const found = await call("list_categories", { appID, ...first(key, "+name") });
  return { choices: found.categorys.map(({ id, name }) => ({ id, label: name })), total: found.total };
};

function usersBy(field: "id" | "username"): Source {
  return async (key, appID) => {
    const found = await call("list_users", first(key, "+username"));
    const choices = found.userInfos.map((user) => ({
      id: user[field],
      label: user.username,
      note: user.appIDs?.includes(appID) ? user.nickname : words.notMember,
    }));
    return { choices, total: found.total };
  };
}

/** Puts choices that are not rows in front. */
export function withFixed(fixed: () => Choice[], source: Source): Source {
  return async (key, appID) => {
    const { choices, total } = await source(key, appID);
    const own = fixed().filter(({ id, note }) => `${id} ${note}`.toLowerCase().includes(key.toLowerCase()));
    return { choices: [...own, ...choices], total: own.length + total };
  };
}

const fixedMeanings = () => [
  { id: "ALLOW_ALL", note: words.allowAll },
  { id: "DENY_ALL", note: words.denyAll },
];

export const sources = {
  applications,
  permissions,
  roles,
  categories,
  users: usersBy("id"),
  usernames: usersBy("username"),
  requirements: withFixed(fixedMeanings, permissions),
};
