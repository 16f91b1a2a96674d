// Sets the document that `pdf.render` describes. Its text is only ever placed, never evaluated.
#let doc = json("document.json")
#let (ink, muted, rule, accent) = (rgb("#1b2230"), rgb("#566072"), rgb("#c3c8d1"), rgb("#1d4f9a"))
#let (caution, caution-ground) = (rgb("#7a4d00"), rgb("#fdf1d6"))
#let said(..parts) = parts.pos().filter(part => part != "").join(" · ")

#set document(title: said(doc.title, doc.subtitle), author: doc.author)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt, fill: ink, ligatures: false, number-width: "tabular")
#set par(leading: 0.55em, spacing: 0.9em)
#set page(
  paper: doc.paper,
  margin: (x: 19mm, top: 21mm, bottom: 20mm),
  header: align(center, text(9pt, caution, weight: "bold", said(doc.invented, doc.marking))),
  footer: context {
    set text(8.5pt, muted)
    grid(
      columns: (1fr, auto),
      column-gutter: 2em,
      said(doc.title, doc.subtitle, doc.reference),
      [Page #counter(page).display() of #counter(page).final().first()],
    )
  },
)
#show heading.where(level: 1): set text(13.5pt, accent)
#show heading.where(level: 2): set text(11pt)
#show heading: set block(above: 1.35em, below: 0.7em)

#let note(words) = block(above: 0.65em, text(9pt, muted, words))
#let boxed(ground, edge, body) = block(
  width: 100%, fill: ground, stroke: (left: 2.5pt + edge), inset: (x: 9pt, y: 7pt), breakable: false, body,
)
#let pairs(items) = grid(
  columns: (9.5em, 1fr), column-gutter: 1em, row-gutter: 0.6em,
  ..items.map(((key, value)) => (text(muted, key), value)).flatten(),
)
#let paragraph(one) = {
  if one.look == "finding" { boxed(rgb("#edf3fc"), accent, text(11.5pt, one.text)) }
  else if one.look == "warning" { boxed(caution-ground, caution, one.text) }
  else if one.look == "note" { note(one.text) }
  else { par(one.text) }
}
#let rows(one) = {
  if one.title != "" { heading(level: 2, one.title) }
  let (is-wide, is-crowded) = (one.headings.len() > 8, one.headings.len() > 12)
  set text(if is-crowded { 7.8pt } else if is-wide { 8pt } else { 9pt })
  set par(leading: 0.4em)
  set table.cell(breakable: false)
  let head = if one.over == () { 0 } else { 1 }
  let starts = range(1, one.over.len()).map(at => one.over.slice(0, at).map(span => span.last()).sum())
  let spanning = one.over.map(((words, span)) => table.cell(colspan: span, align: center, strong(words)))
  block(breakable: one.rows.len() > 8, table(
    columns: one.shares.map(share => if share == 0 { auto } else { share * 1fr }),
    align: (x, y) => (if x in one.right { right } else { left }) + (if y == head { bottom } else { top }),
    inset: (x: if is-crowded { 2pt } else { 4pt }, y: if is-wide { 3pt } else { 3.5pt }),
    fill: (x, y) => if (y - head - 1, x) in one.rises { rgb("#fbdcd2") } else if (y - head - 1, x) in one.falls { rgb("#d5e6f3") },
    stroke: (x, y) => (bottom: if y == head { 0.7pt + ink } else { 0.3pt + rule }, left: if x in starts { 0.5pt + rule }),
    // A heading wraps rather than widen a short column.
    table.header(..spanning, ..one.headings.zip(one.shares).map(((words, share)) => if share > 0 { strong(words) }
    else if is-crowded { words.replace(" ", "\n") } else {
      context box(width: calc.min(measure(strong(words)).width, 8em.to-absolute()) + 0.1pt, strong(words))
    })),
    ..one.rows.enumerate().map(((at, row)) => if at in one.strong { row.map(strong) } else { row }).flatten(),
  ))
  for words in one.notes { note(words) }
}
#let figures(items) = grid(
  columns: (1fr,) * items.len(), column-gutter: 8pt, fill: rgb("#edf3fc"), inset: 9pt,
  ..items.map(((what, number, under)) => stack(
    spacing: 7pt, text(9.5pt, muted, what), text(22pt, weight: "bold", number), text(9pt, under),
  )),
)
#let picture(one) = layout(room => {
  let wide = image(one.file, alt: one.alt, width: room.width)
  let tallest = room.height * one.height
  align(center, if measure(wide).height > tallest { image(one.file, alt: one.alt, height: tallest) } else { wide })
})

#if doc.agency != "" { block(below: 0.9em, text(11pt, muted, tracking: 0.03em, doc.agency)) }
#block(below: 0.9em, text(21pt, weight: "bold", doc.title))
#if doc.subtitle != "" { block(below: 0.9em, text(14pt, doc.subtitle)) }
#block(width: 100%, stroke: (y: 0.5pt + rule), inset: (y: 7pt), text(9.5pt, pairs((
  ("Prepared by", doc.author + ", " + doc.made + ", with DMAP " + doc.version),
  ("Data date", doc.data_date),
))))

#for one in doc.blocks {
  if one.kind == "heading" {
    if one.new_page { pagebreak(weak: true) }
    heading(level: one.level, one.text)
  }
  else if one.kind == "paragraph" { paragraph(one) }
  else if one.kind == "bullets" { list(spacing: 0.7em, ..one.items) }
  else if one.kind == "pairs" { pairs(one.items) }
  else if one.kind == "figures" { figures(one.items) }
  else if one.kind == "rows" { rows(one) }
  else if one.kind == "picture" { picture(one) }
}
