/** The tail's scrolling box. It sticks to the end while following, and holds the reader's place while paused. */

import { Component, type ComponentChildren, createRef } from "preact";
import type { Tail, TailState } from "./tail";

/** The next page is fetched when the reader comes this near to an edge of the window. */
const EDGE_PX = 700;
const BOTTOM_PX = 4;
const KEYS_BACK = ["ArrowUp", "PageUp", "Home"];

interface Props {
  tail: Tail;
  state: TailState;
  /** While set, reaching the bottom does not resume following. */
  held: boolean;
  children: ComponentChildren;
}

type Anchor = { row: Element; top: number } | undefined;

export class Scroller extends Component<Props> {
  private box = createRef<HTMLDivElement>();
  private resizes = new ResizeObserver(() => this.stick());
  /** Where the box was last seen or put, to tell the reader's scrolling from ours. */
  private top = 0;
  /** Which way the reader last scrolled. Newer lines count as seen once they are drawn, so they wait for a move down. */
  private downwards = false;

  componentDidMount() {
    if (this.box.current) this.resizes.observe(this.box.current);
    this.stick();
  }

  componentWillUnmount() {
    this.resizes.disconnect();
  }

  getSnapshotBeforeUpdate(): Anchor {
    const box = this.box.current;
    if (!box || this.props.state.following) return undefined;
    const boxTop = box.getBoundingClientRect().top;
    const row = [...box.querySelectorAll(".line")].find((row) => row.getBoundingClientRect().bottom > boxTop);
    return row && { row, top: row.getBoundingClientRect().top };
  }

  componentDidUpdate(previous: Props, _state: unknown, anchor: Anchor) {
    const box = this.box.current;
    const moved = anchor?.row.isConnected ? anchor.row.getBoundingClientRect().top - anchor.top : 0;
    if (box && moved) this.scrollTo(box.scrollTop + moved);
    this.stick();
    if (previous.state.rows !== this.props.state.rows) this.pageIfNear();
  }

  private scrollTo(top: number) {
    const box = this.box.current;
    if (!box) return;
    box.scrollTop = top;
    this.top = box.scrollTop;
  }

  private stick() {
    if (this.props.state.following) this.scrollTo(this.box.current?.scrollHeight ?? 0);
  }

  private pageIfNear() {
    const box = this.box.current;
    if (!box) return;
    if (box.scrollTop < EDGE_PX && !this.props.state.atStart) void this.props.tail.page("older");
    else if (this.downwards && below(box) < EDGE_PX) void this.props.tail.page("newer");
  }

  private onScroll = () => {
    const box = this.box.current;
    if (!box) return;
    const moved = box.scrollTop - this.top;
    this.top = box.scrollTop;
    if (moved) this.downwards = moved > 0;
    if (moved < 0 && below(box) > BOTTOM_PX) this.props.tail.pause();
    if (moved > 0 && below(box) <= BOTTOM_PX && !this.props.held) this.props.tail.reachedBottom();
    if (moved) this.pageIfNear();
  };

  /** Under a flood the next drawing would undo a scroll before it is noticed, so the wish to scroll pauses. */
  private leaveEnd(wished: boolean) {
    if (wished && this.box.current?.scrollTop) this.props.tail.pause();
  }

  render() {
    return (
      <div
        ref={this.box}
        class="scroller"
        role="log"
        aria-live="off"
        aria-label="Log lines"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrolling box must take focus for the arrow keys
        tabIndex={0}
        onScroll={this.onScroll}
        onWheel={(event) => this.leaveEnd(event.deltaY < -Math.abs(event.deltaX))}
        onTouchMove={() => this.leaveEnd(true)}
        onKeyDown={(event) => this.leaveEnd(KEYS_BACK.includes(event.key))}
        onFocusIn={(event) => event.target !== this.box.current && this.props.tail.pause()}
        onPointerDown={(event) => (event.target as Element).closest(".line") && this.props.tail.pause()}
      >
        {this.props.children}
      </div>
    );
  }
}

function below(box: HTMLElement): number {
  return box.scrollHeight - box.scrollTop - box.clientHeight;
}
