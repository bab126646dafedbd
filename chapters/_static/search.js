// Rank the book's passages for the query in the address. search.py writes PAGES.
(() => {
  const MOST = 30, SNIPPET_WORDS = 45;
  const GREEK = { λ: "lambda", α: "alpha", β: "beta", σ: "sigma" };
  const IDLE = new Set("a an and are do does how i in is of the to what when why".split(" "));
  const stemmer = new Stemmer(), stems = new Map();

  function words(text) {
    const plain = text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "")
      .replace(/[λαβσ]/g, letter => ` ${GREEK[letter]} `).replace(/([iy])z(?=e|at|ing)/g, "$1s");
    return (plain.match(/[\p{L}\p{N}]+/gu) ?? []).filter(word => !IDLE.has(word)).map(word => {
      if (!stems.has(word)) stems.set(word, stemmer.stemWord(word));
      return stems.get(word);
    });
  }

  // 1 if a name is the query, and less as they have fewer words in common.
  function likeness(name, query) {
    const own = new Set(words(name)), shared = query.filter(word => own.has(word)).length;
    return (shared / (own.size + query.length - shared)) ** 2;
  }

  function rank(phrase) {
    const query = [...new Set(phrase)];
    const all = PAGES.flatMap(page => page.passages.map(passage => {
      const heading = passage.opens ? passage.heading || page.title.replace(/^\d+\. /, "") : "";
      return { ...passage, page, opens: heading, words: words(`${heading} ${passage.text}`) };
    }));
    const usualLength = all.reduce((sum, passage) => sum + passage.words.length, 0) / all.length;
    const rarity = query.map(word => Math.log(all.length / (1 + all.filter(p => p.words.includes(word)).length)));
    const found = all.filter(passage => query.every(word => passage.words.includes(word)));
    for (const passage of found) {
      // BM25, scaled to lie between 0 and 1, so that the bonuses below outweigh it.
      const damping = 1.2 * (0.25 + 0.75 * passage.words.length / usualLength);
      const counts = query.map(word => passage.words.filter(own => own === word).length);
      const weight = counts.reduce((sum, n, i) => sum + rarity[i] * n / (n + damping), 0);
      const together = ` ${passage.words.join(" ")} `.includes(` ${phrase.join(" ")} `);
      passage.defines = Math.max(0, ...passage.terms.map(term => likeness(term, query)));
      passage.score = (weight / rarity.reduce((a, b) => a + b) + together) * (passage.code ? 0.5 : 1)
        + 4 * passage.defines + 2 * likeness(passage.opens, query);
    }
    // The best passage under each heading stands for the others.
    const places = new Set();
    return found.sort((a, b) => b.score - a.score).filter(passage => {
      const place = `${passage.page.address} ${passage.heading}`;
      return !places.has(place) && places.add(place);
    });
  }

  function element(tag, text, properties = {}) {
    return Object.assign(document.createElement(tag), { textContent: text }, properties);
  }

  function snippet(passage, query) {
    // A formula stays whole, so that it can be typeset.
    const pieces = passage.text.match(/(?:\\\(.*?\\\)|\S)+/g);
    const hits = pieces.map(piece => words(piece).filter(word => query.includes(word)));
    const near = hits.map((own, i) => own.length && new Set(hits.slice(i, i + query.length + 1).flat()).size);
    const first = near.indexOf(Math.max(...near));
    const start = Math.max(0, Math.min(first - 12, pieces.length - SNIPPET_WORDS)), end = start + SNIPPET_WORDS;
    const shown = pieces.slice(start, end).flatMap((piece, i) => [hits[start + i].length ? element("mark", piece) : piece, " "]);
    const paragraph = element("p", "", { className: passage.code ? "code mathjax_ignore" : "" });
    paragraph.append(start ? "… " : "", ...shown, end < pieces.length ? "…" : "");
    return paragraph;
  }

  const asked = (new URLSearchParams(location.search).get("q") ?? "").trim(), query = words(asked);
  const field = document.querySelector(".bd-search-container input");
  const status = document.querySelector("#search-results [role=status]");
  field.value = asked;
  if (!asked) return field.focus();

  const results = query.length ? rank(query) : [];
  const best = results.length > MOST ? `The best ${MOST} of ` : "";
  status.classList.add("mathjax_ignore");
  status.textContent = results.length
    ? `${best}${results.length} ${results.length > 1 ? "passages" : "passage"} for “${asked}”.`
    : `No passage has all of “${asked}”. Try fewer words. Solutions are not searched.`;
  for (const passage of results.slice(0, MOST)) {
    const item = element("li", ""), title = [passage.page.title, passage.heading].filter(Boolean).join(" › ");
    item.append(element("a", title, { href: `${passage.page.address}#${passage.id}` }));
    if (passage.defines === 1) item.append(element("small", "Defined here"));
    item.append(snippet(passage, query));
    document.querySelector("#search-results ol").append(item);
  }
})();
