// Shows the games that the element "games" holds as JSON. Their text goes only into textContent.
// After an interruption a game's last positions have a move, but no evaluation and no `wdl`.
const $ = id => document.getElementById(id);
const games = JSON.parse($('games').textContent);
let positions, shown;

// Adds an element of the parent's kind, HTML or SVG.
function draw(parent, tag, attributes, text = '') {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.textContent = text;
  return element;
}

// The curve's picture is 1000 wide, and 1000 high for the chances per mille.
const across = ply => 1000 * ply / Math.max(positions.length - 1, 1);
// The columns and rows, from the top left, of the two squares of a move such as "e2e4".
const squaresOf = move => [0, 2].map(i => [move.charCodeAt(i) - 97, 8 - move[i + 1]]);

function drawBoard({fen, move, pv = []}) {
  const board = $('board');
  const square = (x, y, fill) => draw(board, 'rect', {x, y, width: 1, height: 1, fill});
  board.replaceChildren();
  for (let i = 0; i < 64; ++i) square(i % 8, i >> 3, (i + (i >> 3)) % 2 ? '#b58863' : '#f0d9b5');
  if (move && move != '0000') for (const [x, y] of squaresOf(move)) square(x, y, '#cdd23288');
  for (let i = 0; i < 8; ++i) {
    draw(board, 'text', {x: i + .9, y: 7.95, class: 'name'}, 'abcdefgh'[i]);
    draw(board, 'text', {x: .09, y: i + .2, class: 'name'}, 8 - i);
  }
  const pieces = fen.split(' ')[0].replace(/\d/g, count => ' '.repeat(count)).replaceAll('/', '');
  [...pieces].forEach((piece, i) => {
    const figure = '♚♛♜♝♞♟'['kqrbnp'.indexOf(piece.toLowerCase())];
    const side = piece < 'a' ? 'white' : 'black';
    if (figure) draw(board, 'text', {x: i % 8 + .5, y: (i >> 3) + .8, class: side}, figure + '\ufe0e');
  });
  if (!pv.length) return;
  const [[x1, y1], [x2, y2]] = squaresOf(pv[0]).map(place => place.map(x => x + .5));
  draw(board, 'line', {x1, y1, x2, y2, stroke: '#15781b88', 'stroke-width': .12});
  draw(board, 'circle', {cx: x2, cy: y2, r: .15, fill: '#15781bcc'});
}

function show(ply) {
  shown = Math.max(0, Math.min(ply, positions.length - 1));
  const position = positions[shown];
  const [win, even, loss] = (position.wdl ?? []).map(perMille => Math.round(perMille / 10));
  drawBoard(position);
  $('score').textContent =
      position.wdl ? `${position.score} · White ${win}%, draw ${even}%, Black ${loss}%` : 'Not analysed';
  $('line').textContent =
      (position.mistake ? `${position.mistake}. Better was ${positions[shown - 1].line}. ` : '') +
      (position.line ? `Best from here: ${position.line}` : '');
  $('comments').textContent = (position.comments ?? []).join(' ');
  $('cursor').setAttribute('d', `M${across(shown)} 0V1000`);
  [...$('moves').children].forEach((move, i) => {
    if (move.classList.toggle('shown', i + 1 == shown)) $('moves').scrollTop = move.offsetTop - 150;
  });
}

function load(index) {
  positions = games[index].positions;
  $('curve').replaceChildren();
  const analysed = positions.filter(({wdl}) => wdl);
  const right = analysed.length == positions.length ? 1000 : across(analysed.length - 1);
  for (const [fill, top] of [['#999', wdl => wdl[2]], ['#fff', wdl => 1000 - wdl[0]]]) {
    const edge = analysed.map(({wdl}, ply) => `${across(ply)},${top(wdl)}`).join(' ');
    draw($('curve'), 'polygon', {fill, points: `0,1000 ${edge} ${right},${top(analysed.at(-1).wdl)} ${right},1000`});
  }
  draw($('curve'), 'path', {id: 'cursor', stroke: '#e8710a', 'stroke-width': 4});
  $('moves').replaceChildren();
  for (const {ply, fen, san, mistake, suffix} of positions.slice(1)) {
    const [, side, , , , number] = fen.split(' ');
    const text = (side == 'b' ? number + '. ' : '') + san + (suffix ?? '');
    draw($('moves'), 'button', {class: mistake ?? ''}, text).onclick = () => show(ply);
  }
  show(0);
}

games.forEach(({tags, result}, index) => {
  const players = tags.White || tags.Black ? `${tags.White ?? '?'} – ${tags.Black ?? '?'}` : '';
  draw($('game'), 'option', {}, [`${index + 1}.`, players, tags.Event, result].filter(Boolean).join('  '));
});
$('game').onchange = () => { load($('game').selectedIndex); $('game').blur(); };
$('back').onclick = () => show(shown - 1);
$('next').onclick = () => show(shown + 1);
$('curve').onclick = event => show(Math.round(event.offsetX / $('curve').clientWidth * (positions.length - 1)));
document.onkeydown = event => show(shown + ({ArrowLeft: -1, ArrowRight: 1}[event.key] ?? 0));
load(0);
