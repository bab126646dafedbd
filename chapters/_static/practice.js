// Turn each exercise's question into a form. The keys are made by qmib/practice.py,
// and this script opens them just as that file does.
addEventListener("DOMContentLoaded", () => {
  const RIGHT = "Right.", WRONG = "Not yet. Check your working, and what exactly is asked for.";
  const stir = state => (Math.imul(state ^ (state >>> 15), 2654435761) + 1) >>> 0;

  function open(code, password) {
    let state = new TextEncoder().encode(password).reduce((so, byte) => stir((so + byte) >>> 0), 0);
    const bytes = Uint8Array.from(atob(code), letter => letter.charCodeAt(0) ^ ((state = stir(state)) >>> 24));
    return new TextDecoder().decode(bytes).match(/^qmib(.*)/)?.[1].trim();
  }

  function readings(answer, share) {
    let text = answer.replace(/\s/g, "").replace("−", "-");
    if (text[0] !== "0") text = text.replace(/(\d),(?=\d{3}(?!\d))/g, "$1");
    const [, top, bottom] = text.replace(",", ".").match(/^([^/]*?\d\.?)(?:\/(\d+))?[a-z%]*$/) ?? [];
    const value = top / (bottom ?? 1), perCent = /%|percent$/.test(text);
    return [!(share && perCent) && value, share && (perCent || value >= 1) && value / 100].filter(Number.isFinite);
  }

  function reply(key, answer) {
    const tokens = key.choices ? [answer].filter(Boolean) : readings(answer, key.share).map(x => Math.floor(x / key.step + 0.5));
    if (!tokens.length) return key.choices ? "Choose one first." : "Give one number.";
    const found = tokens.flatMap(token => key.replies.map(code => open(code, key.name + token))).filter(Boolean);
    return found.includes(RIGHT) ? RIGHT : found[0] ?? WRONG;
  }

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  for (const box of document.querySelectorAll("div.ask")) {
    const key = JSON.parse(box.dataset.key), question = box.firstElementChild, list = box.querySelector("ol");
    const form = element("form"), status = element("p", { role: "status" });
    const answer = list ? element("fieldset") : element("input", { name: "answer", autocomplete: "off", enterKeyHint: "go" });
    answer.setAttribute("aria-labelledby", question.id ||= `ask-${key.name}`);
    for (const [place, item] of [...(list?.children ?? [])].entries()) {
      const label = answer.appendChild(element("label"));
      label.append(element("input", { type: "radio", name: "answer", value: String.fromCharCode(97 + place) }), item.textContent.trim());
    }
    list?.remove();
    form.append(answer, element("button", { textContent: "Check" }), status);
    form.oninput = () => (status.textContent = "");
    form.onkeydown = event => event.stopPropagation(); // or the theme's arrows turn the page
    form.onsubmit = event => {
      event.preventDefault();
      status.textContent = reply(key, form.elements.answer.value);
      status.className = status.textContent === RIGHT ? "right" : "wrong";
    };
    box.append(form);
  }
});
