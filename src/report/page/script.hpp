#pragma once

#include <string_view>

namespace ibdoctor::report {

// It only ever sets text, so nothing that a node has said becomes markup.
inline constexpr std::string_view k_page_script = R"js(
const byId = id => document.getElementById(id);
const made = (tag, ...children) => { const element = document.createElement(tag); element.append(...children); return element; };

for (const time of document.querySelectorAll('time'))
  time.textContent = new Date(time.dateTime).toLocaleString('sv-SE', {dateStyle: 'short', timeStyle: 'long'});

document.addEventListener('click', async ({target}) => {
  if (!target.matches('.copy')) return;
  const line = target.previousElementSibling;
  getSelection().selectAllChildren(line);
  // The clipboard's interface is missing on a page that came over plain HTTP.
  const done = await (navigator.clipboard?.writeText(line.textContent) ?? Promise.reject()).then(
      () => true, () => document.execCommand('copy'));
  target.textContent = done ? 'Copied' : 'Selected';
  setTimeout(() => target.textContent = 'Copy', 1500);
});

// A word such as "cn[01-04,7]" must fit a whole name, and a plain word any part of one. In a list, all must fit whole.
function matcher(text) {
  const words = text.toLowerCase().match(/(?:\[[^\]]*\]|[^\s,[])+/g) ?? [];
  if (words.length === 1 && !/[[*]/.test(words[0])) return name => name.includes(words[0]);
  const tests = words.map(word => {
    const parts = word.split(/\[([^\]]*)\]/);
    const plain = part => part.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*');
    const pattern = new RegExp(`^${parts.map((part, index) => index % 2 ? '(\\d+)' : plain(part)).join('')}$`);
    const holds = (ranges, number) => ranges.split(',').some(range => {
      const [first, last = first] = range.split('-');
      return +first <= +number && +number <= +last;
    });
    return name => pattern.exec(name)?.slice(1).every((number, index) => holds(parts[2 * index + 1], number));
  });
  return name => tests.some(test => test(name));
}

if (byId('nodes')) {
  const tiles = [...byId('nodes').children];
  const names = tiles.map(tile => tile.textContent.toLowerCase());
  let data, found = [], current = tiles.find(tile => tile.hash) ?? tiles[0];
  // The map is one stop for the Tab key.
  for (const tile of byId('nodes').querySelectorAll('[href]')) tile.tabIndex = -1;
  current.tabIndex = 0;

  const hide = () => {
    byId('node').hidden = true;
    current.classList.remove('chosen');
  };

  const show = tile => {
    data ??= JSON.parse(byId('node-data').textContent);
    const [findings, cells] = data.nodes[tiles.indexOf(tile)];
    const table = made('table', made('tr', ...data.columns.map(column => made('th', column))));
    table.className = 'rows';
    for (let start = 0; start < cells.length; start += data.columns.length)
      table.append(made('tr', ...cells.slice(start, start + data.columns.length).map(cell => made('td', data.texts[cell]))));
    const links = findings.map(index => Object.assign(
        made('a', byId(`finding${index}`).firstChild.textContent), {href: `#finding${index}`}));
    byId('node').replaceChildren(made('h3', `${tile.textContent}: ${tile.classList[0]}`),
        made('ul', ...links.map(link => made('li', link))),
        Object.assign(made('div', cells.length ? table : 'No port of it is known.'), {className: 'scroll'}));
    byId('node').hidden = false;
    current.classList.remove('chosen');
    current.tabIndex = -1;
    current = tile;
    tile.classList.add('chosen');
    tile.tabIndex = 0;
  };

  byId('nodes').addEventListener('click', event => {
    if (event.target.parentNode !== byId('nodes')) return;
    event.preventDefault();
    show(event.target);
    event.target.focus({preventScroll: true});
  });

  byId('nodes').addEventListener('keydown', event => {
    const row = getComputedStyle(byId('nodes')).gridTemplateColumns.split(' ').length;
    const step = {ArrowRight: 1, ArrowLeft: -1, ArrowDown: row, ArrowUp: -row, Enter: 0, ' ': 0}[event.key];
    const next = tiles[tiles.indexOf(event.target) + step];
    if (!next || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(next);
    next.focus();
    next.scrollIntoView({block: 'nearest'});
  });

  document.addEventListener('keydown', ({key}) => key === 'Escape' && hide());

  byId('find').addEventListener('input', ({target}) => {
    const matches = matcher(target.value);
    for (const tile of found) tile.classList.remove('found');
    found = tiles.filter((tile, index) => matches(names[index]));
    for (const tile of found) tile.classList.add('found');
    // Only a few are listed, so those with a finding come first.
    const lines = [...found.filter(tile => tile.hash), ...found.filter(tile => !tile.hash)].slice(0, 5).map(tile => tile.title);
    if (found.length > lines.length) lines.push(`and ${found.length - lines.length} more`);
    byId('found').textContent = lines.join('\n') || (target.value.trim() && 'no such node');
    const exact = tiles[names.indexOf(target.value.trim().toLowerCase())];
    // Even among several, the Tab key then leads to a node that was found.
    if (found.length) show(exact ?? found.find(tile => tile.hash) ?? found[0]);
    if (!exact && found.length !== 1) hide();
  });
}
)js";

}  // namespace ibdoctor::report
