'use strict';
// Names come from the dump, so they only ever become text nodes.
const data = JSON.parse(document.getElementById('data').textContent);
const branches = data.branches;
const mostMatches = 200;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function size(bytes) {
  const units = ['B', 'KB', 'MB', 'GB', 'TB', 'PB'];
  let unit = 0;
  for (; Math.abs(bytes) >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

const count = number => number.toLocaleString('en-US');

function pathOf(opening, root, steps) {
  const rows = steps.map(step => make('tr', '', make('td', '', step.title || step.class || ''),
    make('td', '', (step.field || '') + (step.repeats ? ` (${count(step.repeats)} times)` : ''))));
  return make('div', '', make('p', 'quiet', `${opening} ${root || 'a root'}:`), make('table', 'path', ...rows));
}

function holderItem(holder) {
  const details = make('details', '', make('summary', '', holder.sentence),
    pathOf(holder.held_by, holder.root, holder.path));
  if (holder.other_path) details.append(pathOf(holder.also_held_by, holder.other_root, holder.other_path));
  details.open = holder.rank === 1;
  if (holder.rank) {
    const button = make('button', '', 'Show in the tree');
    button.onclick = () => {
      reveal(branch => branch.rank === holder.rank);
      document.querySelector('.match').scrollIntoView({block: 'center'});
    };
    details.append(button);
  }
  return make('li', '', details);
}

function rowOf(branch, depth) {
  const bar = make('div', '');
  bar.style.width = `${100 * branch.bytes / (branches[0].bytes || 1)}%`;
  const toggle = make('button', '', branch.open ? '▾' : '▸');
  toggle.style.marginLeft = `${depth * 12}px`;
  toggle.disabled = !branch.children.length;
  toggle.setAttribute('aria-expanded', Boolean(branch.open));
  toggle.setAttribute('aria-label', `What ${branch.class} retains`);
  const name = (branch.count > 1 ? `${count(branch.count)} × ` : '') + (branch.class || '');
  const row = make('div', branch.matches ? 'row match' : 'row', make('span', 'number', size(branch.bytes)),
    make('div', 'share', bar), toggle, make('b', '', branch.field || ''), make('span', '', name),
    make('span', 'quiet', `${branch.shared ? 'shared, ' : ''}${count(branch.objects)} objects`));
  if (branch.rank) row.append(make('span', 'rank', `holder ${branch.rank}`));
  const whole = make('div', '', row, ...(branch.open ? rowsBelow(branch, depth + 1) : []));
  toggle.onclick = () => {
    branch.open = !branch.open;
    const redrawn = rowOf(branch, depth);
    whole.replaceWith(redrawn);
    redrawn.querySelector('button').focus();
  };
  return whole;
}

// After a search, the way to a match shows only its own rows, until the reader closes and opens it.
function rowsBelow(branch, depth) {
  const shown = branch.children.filter(child => !branch.narrowed || child.open || child.matches);
  branch.narrowed = false;
  return shown.map(child => rowOf(child, depth));
}

// Opens the way to the largest branches that pass the test, and returns how many pass.
function reveal(test, narrow = false) {
  for (const branch of branches) branch.open = branch.matches = branch.narrowed = false;
  const found = branches.slice(1).filter(test).sort((one, other) => other.bytes - one.bytes);
  for (const branch of found.slice(0, mostMatches)) {
    branch.matches = true;
    for (let above = branches[branch.up]; !above.open; above = branches[above.up]) {
      above.open = true;
      above.narrowed = narrow;
    }
  }
  branches[0].narrowed = narrow;
  document.getElementById('tree').replaceChildren(...rowsBelow(branches[0], 0));
  return found.length;
}

function drawClasses(wanted) {
  const grown = data.classes.some(each => 'grown_bytes' in each);
  const line = (tag, name, ...numbers) =>
    make('tr', '', ...numbers.slice(grown ? 0 : 1).map(text => make(tag, 'number', text)), make(tag, '', name));
  const shown = data.classes.filter(each => (each.class || '').toLowerCase().includes(wanted)).slice(0, 50);
  document.getElementById('classes').replaceChildren(line('th', 'Class', 'Grown', 'Size', 'Retained', 'Objects'),
    ...shown.map(each => line('td', each.class || '', ...each.figures)));
}

function search() {
  const wanted = document.getElementById('search').value.trim().toLowerCase();
  const has = branch => `${branch.field || ''} ${branch.class || ''}`.toLowerCase().includes(wanted);
  const found = wanted ? reveal(has, true) : reveal(branch => branch.rank === 1);
  const cut = found > mostMatches ? `, of which the largest ${mostMatches} are shown` : '';
  document.getElementById('found').textContent = wanted ? `${count(found)} found${cut}` : '';
  drawClasses(wanted);
}

for (const branch of branches) branch.children = [];
for (const branch of branches.slice(1)) branches[branch.up].children.push(branch);
document.title = document.querySelector('h1').textContent = `Who holds the memory in ${data.title}`;
document.getElementById('remarks').append(...data.warnings.map(warning => make('p', '', make('b', '', warning))));
document.getElementById('remarks').append(...data.remarks.map(remark => make('p', 'quiet', remark)));
if (data.no_holder) document.getElementById('holders').before(make('p', '', data.no_holder));
document.getElementById('holders').append(...data.holders.map(holderItem));
document.getElementById('loaders').append(...data.loaders.map(holderItem));
document.getElementById('search').oninput = search;
search();
