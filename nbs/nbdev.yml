project:
  output-dir: _docs

website:
  title: "inherit_nb"
  site-url: "/"
  description: "Does inheriting what was learned beat a fair random control? A literate, fast replication."
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
