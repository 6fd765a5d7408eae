import { translated } from "../../ui/translate";

export const words = translated({
  newIndex: ["New index", "新建索引", "インデックスを作成"],
  none: ["No indexes yet", "还没有索引", "インデックスはまだありません"],
  about: [
    "An index is a set of documents that agents search and cite.",
    "索引是一组供智能体搜索和引用的文档。",
    "インデックスは、エージェントが検索して引用するドキュメントの集まりです。",
  ],
  taken: [
    "There is already an index with this name.",
    "已存在同名的索引。",
    "同じ名前のインデックスがすでにあります。",
  ],
  settings: ["Settings", "设置", "設定"],
  everyone: ["Everyone", "所有人", "全員"],
  onlySupers: ["Super users only", "仅超级用户", "スーパーユーザーのみ"],
  documents: ["Documents", "文档", "ドキュメント"],
  document: ["Document", "文档", "ドキュメント"],
  noDocuments: ["No documents yet", "还没有文档", "ドキュメントはまだありません"],
  passages: ["Passages", "段落", "パッセージ"],
  embedded: ["Embedded", "已向量化", "埋め込み済み"],
  size: ["Size", "大小", "サイズ"],
  updated: ["Updated", "更新时间", "更新日時"],
  drop: [
    "Drop files here, or choose some",
    "将文件拖到这里，或点击选择",
    "ファイルをここにドロップするか、選択してください",
  ],
  kinds: [
    "Markdown, HTML, PDF or text. A file replaces the document of its name.",
    "支持 Markdown、HTML、PDF 和文本。同名文档会被替换。",
    "Markdown、HTML、PDF、テキストに対応。同じ名前のドキュメントは置き換えられます。",
  ],
  restrict: [
    "Restrict who may read the next uploads",
    "限制谁可以阅读接下来上传的文件",
    "次にアップロードするファイルの閲覧者を制限",
  ],
  uploads: ["Uploads", "上传结果", "アップロード"],
  waiting: ["Uploading", "上传中", "アップロード中"],
  added: ["Added", "已添加", "追加済み"],
  failed: ["Not added", "未添加", "未追加"],
  blankPages: [
    (pages: string) => `Pages with no text: ${pages}`,
    (pages: string) => `没有文字的页：${pages}`,
    (pages: string) => `テキストのないページ: ${pages}`,
  ],
  trial: ["Try a search", "试试搜索", "検索を試す"],
  keyword: ["Found by keyword", "按关键词匹配", "キーワードで検索"],
  semantic: ["Found by meaning", "按语义匹配", "意味で検索"],
  hybrid: ["Found by keyword and meaning", "按关键词和语义匹配", "キーワードと意味で検索"],
  deleteIt: [
    (what: string) => `Delete ${what}?`,
    (what: string) => `删除“${what}”？`,
    (what: string) => `「${what}」を削除しますか？`,
  ],
  withDocuments: [
    "Its documents go with it. This cannot be undone.",
    "其中的文档会一并删除，且无法撤销。",
    "中のドキュメントも削除されます。元に戻せません。",
  ],
  forGood: [
    "Agents will no longer find it. This cannot be undone.",
    "智能体将无法再找到它，且无法撤销。",
    "エージェントから検索できなくなります。元に戻せません。",
  ],
});

export const labels = translated({
  index: ["Name", "名称", "名前"],
  description: ["Description", "描述", "説明"],
  topics: ["Topics", "主题", "トピック"],
  access: ["Who may read", "可阅读者", "閲覧できる人"],
});

export const hints = translated({
  access: [
    "Usernames and APP/PERMISSION pairs. * is everyone, and an empty list is super users only.",
    "用户名或 APP/PERMISSION。* 表示所有人，留空表示仅超级用户。",
    "ユーザー名または APP/PERMISSION。* は全員、空欄はスーパーユーザーのみです。",
  ],
});

export const readers = (access: string[] | null | undefined) =>
  access ? access.join(", ") || words.onlySupers : words.everyone;
