import { translated } from "../../ui/translate";

export const plural = translated({
  agent: ["Agents", "智能体", "エージェント"],
  skill: ["Skills", "技能", "スキル"],
  app: ["Apps", "应用", "アプリ"],
  object: ["Objects", "对象", "オブジェクト"],
  action: ["Actions", "操作", "アクション"],
  query: ["Queries", "查询", "クエリ"],
  flow: ["Flows", "流程", "フロー"],
});

export const newOne = translated({
  agent: ["New agent", "新建智能体", "エージェントを作成"],
  skill: ["New skill", "新建技能", "スキルを作成"],
  app: ["New app", "新建应用", "アプリを作成"],
  object: ["New object", "新建对象", "オブジェクトを作成"],
  action: ["New action", "新建操作", "アクションを作成"],
  query: ["New query", "新建查询", "クエリを作成"],
  flow: ["New flow", "新建流程", "フローを作成"],
});

export const about = translated({
  agent: [
    "An agent is a persona with skills.",
    "智能体是拥有技能的角色。",
    "エージェントは、スキルを持つペルソナです。",
  ],
  skill: [
    "A skill is a set of tools, with guidance on using them.",
    "技能是一组工具及其使用说明。",
    "スキルは、ツールとその使い方をまとめたものです。",
  ],
  app: [
    "An app brings objects and an agent together.",
    "应用把对象和智能体组合在一起。",
    "アプリは、オブジェクトとエージェントをまとめたものです。",
  ],
  object: [
    "An object is a kind of record, such as a ticket.",
    "对象是一类记录，例如工单。",
    "オブジェクトは、チケットなどのレコードの種類です。",
  ],
  action: [
    "An action changes a record, calls an API or runs a script.",
    "操作可以修改记录、调用 API 或运行脚本。",
    "アクションは、レコードの変更、API の呼び出し、スクリプトの実行を行います。",
  ],
  query: [
    "A query is a saved search of records.",
    "查询是保存下来的记录搜索。",
    "クエリは、保存されたレコード検索です。",
  ],
  flow: [
    "A flow is a series of steps that an agent calls as one tool.",
    "流程是一系列步骤，智能体把它当作一个工具调用。",
    "フローは、エージェントが 1 つのツールとして呼び出す一連の手順です。",
  ],
});

export const words = translated({
  builder: ["AI Builder", "AI 构建助手", "AI ビルダー"],
  kinds: ["Kinds", "类型", "種類"],
  needsName: [
    "Type a name too. The display name has no Latin letters to make one from.",
    "请填写名称。显示名称中没有英文字母，无法自动生成。",
    "名前も入力してください。表示名に英字がないため、自動では作れません。",
  ],
  howToStart: [
    "Fill in a form, or tell the AI Builder what you need.",
    "填写表单，或把需求告诉 AI 构建助手。",
    "フォームに入力するか、AI ビルダーに要望を伝えてください。",
  ],
  file: ["From the file", "来源文件", "元のファイル"],
  version: ["Version", "版本", "バージョン"],
  more: ["More settings", "更多设置", "その他の設定"],
  open: ["Open", "打开", "開く"],
  add: ["Add", "添加", "追加"],
  remove: ["Remove", "移除", "取り除く"],
  fromFile: [
    (file: string) =>
      `This came from ${file}. Once that file changes, the next apply replaces what you save here.`,
    (file: string) => `此定义来自 ${file}。该文件变更后，下一次 apply 会覆盖你在这里保存的内容。`,
    (file: string) =>
      `この定義は ${file} から読み込まれました。ファイルが変更されると、次回の apply でここでの変更は置き換えられます。`,
  ],
  deleteIt: [
    (what: string) => `Delete ${what}?`,
    (what: string) => `删除“${what}”？`,
    (what: string) => `「${what}」を削除しますか？`,
  ],
  atOnce: ["It goes out of use at once.", "它将立即停用。", "ただちに使用できなくなります。"],
  recordsKept: [
    "Its records are kept, out of sight.",
    "它的记录会保留，但不再显示。",
    "レコードは残りますが、表示されなくなります。",
  ],
  comesBack: [
    (file: string) => `The next apply brings it back, unless you remove ${file} too.`,
    (file: string) => `除非同时删除 ${file}，否则下一次 apply 会恢复它。`,
    (file: string) => `${file} も削除しない限り、次回の apply で元に戻ります。`,
  ],
});
