import { translated } from "../ui/translate";

/** Apart from the other words, since the navigation needs these in the first load. */
export const titles = translated({
  access: ["Access control", "访问控制", "アクセス制御"],
  applications: ["Applications", "应用", "アプリケーション"],
  diagram: ["Diagram", "关系图", "関係図"],
  users: ["Users", "用户", "ユーザー"],
  userRoles: ["User roles", "用户角色", "ユーザーのロール"],
  rolesAndPermissions: ["Roles and permissions", "角色与权限", "ロールと権限"],
  roles: ["Roles", "角色", "ロール"],
  permissions: ["Permissions", "权限", "権限"],
  categories: ["Categories", "分类", "カテゴリ"],
  holders: ["Holders", "权限持有者", "権限の保有者"],
  resources: ["Resources", "资源", "リソース"],
  explain: ["Why was this refused?", "为什么被拒绝？", "なぜ拒否された？"],
  changes: ["Recent changes", "最近的更改", "最近の変更"],
});
