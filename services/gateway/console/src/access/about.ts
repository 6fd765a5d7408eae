import { translated } from "../ui/translate";

/** Hints, and what an empty page says. */
export const about = translated({
  applications: [
    "An application has its own roles, permissions and resources.",
    "每个应用都有自己的角色、权限和资源。",
    "アプリケーションごとにロール、権限、リソースを持ちます。",
  ],
  roles: [
    "A role bundles permissions, to grant them together.",
    "角色是一组权限，可以一并授予。",
    "ロールは権限をまとめて付与するためのものです。",
  ],
  permissions: [
    "A permission names something that people may do.",
    "权限表示用户可以做的某件事。",
    "権限は、ユーザーができることを表します。",
  ],
  categories: [
    "Categories group an application's permissions.",
    "分类用于整理应用的权限。",
    "カテゴリで権限を整理できます。",
  ],
  resources: [
    "A resource says which permission a path needs. A path that none matches is refused.",
    "资源规定访问某路径所需的权限。未匹配任何资源的路径会被拒绝。",
    "リソースはパスに必要な権限を定めます。どれにも一致しないパスは拒否されます。",
  ],
  userRoles: [
    "A grant gives a user roles or single permissions in this application.",
    "授权可为用户分配此应用中的角色或单个权限。",
    "割り当てで、このアプリケーションのロールや個別の権限をユーザーに付与します。",
  ],
  changes: [
    "Each change is listed here, and can be undone.",
    "每次更改都会列在这里，并可撤销。",
    "変更はここに表示され、元に戻せます。",
  ],
  holders: [
    "Choose a permission to see who holds it.",
    "选择一个权限，查看谁拥有它。",
    "権限を選ぶと、保有者が表示されます。",
  ],
  explain: [
    "Name a user and a path to see which rule decides.",
    "指定用户和路径，查看由哪条规则决定。",
    "ユーザーとパスを指定すると、適用されるルールがわかります。",
  ],
  asOfNow: [
    "By the rules and grants as they are now.",
    "以当前的规则和授权为准。",
    "現在のルールと割り当てに基づく結果です。",
  ],
  diagram: [
    "Application → users → roles → permissions",
    "应用 → 用户 → 角色 → 权限",
    "アプリケーション → ユーザー → ロール → 権限",
  ],
  members: [
    "Users appear here once they belong to this application.",
    "用户加入此应用后会显示在这里。",
    "このアプリケーションに所属するユーザーがここに表示されます。",
  ],
  id: ["It cannot be changed later.", "创建后不可更改。", "あとから変更できません。"],
  secret: [
    "Optional. Leave it empty to keep the present one.",
    "可选。留空则保持不变。",
    "任意。空欄のままなら変更されません。",
  ],
  password: ["Leave it empty to have one generated.", "留空则自动生成。", "空欄にすると自動生成されます。"],
  manager: [
    "An admin manages their own applications, and a super user everything.",
    "管理员管理自己的应用，超级用户管理一切。",
    "管理者は所属するアプリケーションを、スーパーユーザーはすべてを管理します。",
  ],
  pattern: ["It may contain * and **.", "可以包含 * 和 **。", "* と ** を使えます。"],
  deletingApplication: [
    "Its roles, permissions, resources, categories and grants go with it. Undo restores at most 25,000 rows, and never its secret.",
    "其角色、权限、资源、分类和授权将一并删除。撤销最多可恢复 25,000 行，且不会恢复密钥。",
    "ロール、権限、リソース、カテゴリ、割り当ても削除されます。元に戻せるのは 25,000 行までで、シークレットは復元されません。",
  ],
  deletingUser: [
    "Their grants go too. Their password and API keys cannot be restored.",
    "其授权将一并删除，密码和 API 密钥无法恢复。",
    "割り当ても削除されます。パスワードと API キーは復元できません。",
  ],
});
