// The board of the review page. It knows no rules: every move that it is given is legal.
// Squares are named as in "e4", and a position is a Map from squares to the letters of FEN.
'use strict';
const $ = id => document.getElementById(id);

// Adds an element of the parent's kind, HTML or SVG. Users' text goes in only through `text`.
function add(parent, tag, attributes = {}, text = '') {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) {
    if (name == 'onclick') element.onclick = value;
    else element.setAttribute(name, value);
  }
  element.textContent = text;
  return element;
}

const FILES = 'abcdefgh';
const colourOf = piece => piece < 'a' ? 'white' : 'black';
const endsOf = move => [move.slice(0, 2), move.slice(2, 4)];

function piecesOf(fen) {
  const letters = fen.split(' ')[0].replace(/\d/g, count => ' '.repeat(count)).replaceAll('/', '');
  return new Map([...letters].map((piece, i) => [FILES[i % 8] + (8 - (i >> 3)), piece])
      .filter(([, piece]) => piece != ' '));
}

// Castling is a king's move by two files or, in Chess960, onto its own rook.
function play(pieces, move) {
  const [from, to] = endsOf(move), piece = pieces.get(from), target = pieces.get(to);
  const own = letter => colourOf(piece) == 'white' ? letter.toUpperCase() : letter;
  const files = FILES.indexOf(to[0]) - FILES.indexOf(from[0]), rank = from[1];
  pieces.delete(from);
  if (piece == own('k') && (target == own('r') || Math.abs(files) == 2)) {
    const [rook, kingEnd, rookEnd] = files > 0 ? 'hgf' : 'acd';
    pieces.delete(target ? to : rook + rank);
    return pieces.set(kingEnd + rank, piece).set(rookEnd + rank, own('r'));
  }
  if (piece == own('p') && files && !target) pieces.delete(to[0] + rank);
  return pieces.set(to, move[4] ? own(move[4]) : piece);
}

const board = {
  element: $('board'),
  bottom: 'white',

  // The column and row, from the top left.
  place(square) {
    const x = FILES.indexOf(square[0]), y = 8 - square[1];
    return this.bottom == 'white' ? {x, y} : {x: 7 - x, y: 7 - y};
  },

  // `move` has just been played, and `badge` is its {kind, text}. `arrows` are moves by kind. With
  // `onMove(from, to)`, the user may click or drag any of the `legal` moves.
  show(scene) {
    const {pieces, move, slides, badge, arrows = {}, legal = [], selected} = this.scene = scene;
    const draw = (tag, attributes, text) => add(this.element, tag, attributes, text);
    const cover = square => ({...this.place(square), width: 1, height: 1});
    const [from, to] = move && move != '0000' ? endsOf(move) : [];
    this.element.replaceChildren();
    this.element.classList.toggle('playable', legal.length > 0);
    for (let i = 0; i < 64; ++i) {
      const square = FILES[i % 8] + (1 + (i >> 3)), {x, y} = this.place(square);
      const shade = (x + y) % 2 ? 'dark' : 'light';
      draw('rect', {...cover(square), class: shade, 'data-square': square});
      if ([from, to, selected].includes(square)) draw('rect', {...cover(square), class: 'lit'});
      if (x == 0) draw('text', {x: .1, y: y + .23, class: `on-${shade}`}, square[1]);
      if (y == 7) draw('text', {x: x + .9, y: 7.93, class: `on-${shade}`}, square[0]);
    }
    for (const [square, piece] of pieces) {
      const figure = draw('use', {
        ...cover(square), href: '#' + piece.toLowerCase(), class: colourOf(piece), 'data-on': square});
      if (square != to || !slides || matchMedia('(prefers-reduced-motion)').matches) continue;
      const a = this.place(from), b = this.place(to);
      figure.animate({transform: [`translate(${a.x - b.x}px, ${a.y - b.y}px)`, 'none']}, 120);
    }
    for (const [kind, arrow] of Object.entries(arrows).filter(([, arrow]) => arrow)) {
      const [a, b] = endsOf(arrow).map(square => this.place(square));
      const neck = Math.hypot(b.x - a.x, b.y - a.y) - .42;
      const degrees = Math.atan2(b.y - a.y, b.x - a.x) * 180 / Math.PI;
      draw('path', {class: `arrow ${kind}`, d: `M.2 -.08H${neck}v-.16l.38 .24-.38 .24v-.16H.2z`,
                    transform: `translate(${a.x + .5} ${a.y + .5}) rotate(${degrees})`});
    }
    for (const choice of legal.filter(choice => choice.startsWith(selected))) {
      const {x, y} = this.place(endsOf(choice)[1]);
      draw('circle', {cx: x + .5, cy: y + .5, r: .14, class: 'target'});
    }
    if (!badge) return;
    const x = Math.min(this.place(to).x + .9, 7.76), y = Math.max(this.place(to).y + .1, .24);
    draw('circle', {cx: x, cy: y, r: .21, class: `badge ${badge.kind}`});
    draw('text', {x, y: y + .085, class: 'sign'}, badge.text);
  },

  pointOf: event => new DOMPoint(event.clientX, event.clientY)
      .matrixTransform(board.element.getScreenCTM().inverse()),

  // A press and a release both complete a move, which serves clicks and drags alike.
  touch(event) {
    const {legal, selected, onMove} = this.scene;
    if (!legal) return;
    const square = document.elementFromPoint(event.clientX, event.clientY)?.dataset.square;
    if (legal.some(move => move.startsWith(selected + square))) return onMove(selected, square);
    const pressed = legal.some(move => move.startsWith(square)) ? square : undefined;
    this.show({...this.scene, selected: event.type == 'pointerdown' ? pressed : selected});
  },
};

board.element.onpointerdown = event => {
  board.element.setPointerCapture(event.pointerId);
  board.touch(event);
};
board.element.onpointerup = event => board.touch(event);
board.element.onpointermove = event => {
  const figure = event.buttons && board.element.querySelector(`[data-on=${board.scene.selected}]`);
  if (!figure) return;
  const {x, y} = board.pointOf(event);
  figure.setAttribute('x', x - .5);
  figure.setAttribute('y', y - .5);
  board.element.append(figure);
};
