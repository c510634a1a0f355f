// The frame of the page: its head with the findings, and the sections in turn.

/** @typedef {{lead?: string, content: Child[], downloads?: Child[]}} Drawn */

/** @returns {[keyof Sections, string, (data: any) => Drawn][]} */
function sectionList() {
  return [
    ["map", "The map", mapSection],
    ["groups", `The ${GROUP[1]}`, groupsSection],
    ["neighbors", "What is like what", neighborsSection],
    ["parts", "Parts", partsSection],
    ["recommending", "Recommending", recommendingSection],
    ["rules", "Rules", rulesSection],
    ["network", "The network", networkSection],
    ["data", "The data", overviewSection],
  ];
}

function shapeSentence() {
  const network = whole(PAGE.sections.network);
  if (network)
    return `This graph has ${many(PAGE.sections.map.members, NOUNS.rows)} and ${many(network.edges, ["edge", "edges"])}.`;
  const [rows, columns] = [many(PAGE.rowCount, NOUNS.rows), many(PAGE.columnCount, NOUNS.columns)];
  const filledShare = percent(PAGE.entries / PAGE.rowCount / PAGE.columnCount).replace("<", "under ");
  return PAGE.kind === "ratings"
    ? `${rows} gave ${many(PAGE.entries, ["rating", "ratings"])} to ${columns}.`
    : PAGE.kind === "events"
      ? `${many(PAGE.records, ["event links", "events link"])} ${rows} to ${columns}.`
      : `This table has ${rows} and ${columns}, and ${filledShare} of it is filled.`;
}

function groupSentence() {
  const groups = whole(PAGE.sections.groups);
  if (!groups) return "The search for groups failed.";
  const found = [groups.mapped, groups.ofRows].flatMap((own) => (own && own.structure ? [own] : []));
  if (!found.length) return `The ${NOUNS[groups.mapped.of][1]} form no clear ${GROUP[1]}.`;
  const [first, second] = found;
  const share = percent(first.sizes[0] / first.members);
  if (second)
    return `The ${NOUNS[first.of][1]} fall into ${many(first.count, GROUP)}, and the ${NOUNS[second.of][1]} into ${count(second.count)}.`;
  if (!first.shown) return `The ${NOUNS[first.of][1]} fall into ${many(first.count, GROUP)}, all of them small.`;
  return `The ${NOUNS[first.of][1]} fall into ${many(first.count, GROUP)}; the largest, ${first.markers ? "marked by " : PAGE.kind === "graph" ? "" : "around "}${groupName(first, 0)}, has ${share} of them.`;
}

function findingSentence() {
  const { sections } = PAGE;
  const [recommending, rules, network, groups] = [
    whole(sections.recommending),
    whole(sections.rules),
    whole(sections.network),
    whole(sections.groups),
  ];
  const popularity = recommending && recommending.candidates.find(({ method }) => method === "popularity");
  if (recommending && recommending.verdict.startsWith("the model beats") && popularity) {
    return `The fitted recommender scores ${Number(recommending.ndcg).toFixed(3)} in nDCG, where a list of the most popular items scores ${popularity.ndcg.toFixed(3)}.`;
  }
  if (rules && !rules.table.length) return noRule(rules);
  if (rules) {
    const [premise, conclusion] = ["premise", "conclusion"].map((side) =>
      listed(setNames(setsIn(rules.table, side)[0])),
    );
    return (
      `Of the ${NOUNS.rows[1]} with ${premise}, ${percent(numbersIn(rules.table, "confidence")[0])} also have ${conclusion}, ` +
      `which is ${numbersIn(rules.table, "lift")[0].toFixed(1)} times as many as by chance.`
    );
  }
  if (network)
    return `Half of the vertices have at most ${many(network.degrees.median, ["neighbour", "neighbours"])}, and the busiest has ${count(network.degrees.largest)}.`;
  if (groups && groups.mapped.labels)
    return `They agree with the known labels at an ARI of ${groups.mapped.labels.ari.toFixed(2)}, where 1 is full agreement.`;
  const data = whole(sections.data);
  return data ? `A typical ${NOUNS.rows[0]} has ${many(data.rows.median, NOUNS.columns)}.` : "";
}

/** @param {keyof Sections} name @param {string} title @param {(data: any) => Drawn} draw */
function sectionElement(name, title, draw) {
  const data = /** @type {Section} */ (PAGE.sections[name]);
  const drawn = data.failure
    ? { content: [html("p", { class: "warning" }, `This section failed: ${data.failure}`)] }
    : draw(data);
  const commands = data.commands || [];
  return html(
    "section",
    { id: `section-${name}`, "aria-labelledby": `title-${name}` },
    html("h2", { id: `title-${name}` }, title),
    drawn.lead && html("p", { class: "lead" }, drawn.lead),
    drawn.content,
    html(
      "footer",
      {},
      html("div", { class: "actions" }, drawn.downloads || []),
      commands.length > 0 && [
        note("For the full result:"),
        html(
          "pre",
          { tabindex: 0 },
          commands.map((command) => html("code", {}, command)),
        ),
      ],
    ),
  );
}

function themeButton() {
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const button = html("button", { type: "button", onclick: () => choose(root.dataset.theme !== "dark") });
  /** @param {boolean} dark */
  function choose(dark) {
    root.dataset.theme = dark ? "dark" : "light";
    button.textContent = dark ? "Light" : "Dark";
    document.dispatchEvent(new Event("theme"));
  }
  prefersDark.addEventListener("change", () => choose(prefersDark.matches));
  choose(prefersDark.matches);
  return button;
}

/**
 * In a notebook's frame, a plain link would load the notebook.
 * @param {string} name @param {string} title
 */
function sectionLink(name, title) {
  const go = (/** @type {Event} */ event) => {
    const section = /** @type {HTMLElement} */ (document.getElementById(`section-${name}`));
    event.preventDefault();
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  };
  return html("a", { href: `#section-${name}`, onclick: go }, capital(title.replace("The ", "")));
}

function showPage() {
  const sections = sectionList().filter(([name]) => PAGE.sections[name]);
  const failed = sections.filter(([name]) => !whole(PAGE.sections[name])).map(([, title]) => `"${title}"`);
  document.title = `${PAGE.file} · sparsum`;
  const theme = themeButton();
  document.body.append(
    html(
      "nav",
      { "aria-label": "Sections" },
      html(
        "div",
        {},
        html("strong", {}, "sparsum"),
        html(
          "div",
          {},
          sections.map(([name, title]) => sectionLink(name, title)),
        ),
        theme,
      ),
    ),
    html(
      "main",
      {},
      html(
        "header",
        {},
        html("h1", {}, PAGE.file),
        html("p", { class: "findings" }, [shapeSentence(), groupSentence(), findingSentence()].join(" ")),
        note(
          `It was explored as ${PAGE.kind === "graph" ? "a graph" : PAGE.kind}${PAGE.guessed ? "; --kind sets another kind" : ""}.`,
        ),
        failed.length > 0 &&
          html("p", { class: "warning" }, `This page lacks ${listed(failed)}. The reasons stand in their place.`),
      ),
      sections.map((section) => sectionElement(...section)),
      note(`Made by sparsum ${PAGE.version}. All of its data is within this file, and it sends no request.`),
    ),
  );
}
