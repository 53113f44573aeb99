// What the mouse, the wheel and fingers do to a chart.

/** A pointer that moves less than this many pixels has clicked or tapped. */
const STILL = 5;

export function listen(chart) {
  const { over, view, selection, crosshair } = chart;
  const pixelOf = (event) => Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), view.width);
  const fingers = new Map(); // the pixel of each, by its ID
  let drag = null;

  /** Moves the view so that what was under the fingers stays under them. */
  function followFingers(id, pixel) {
    const before = [...fingers.values()];
    fingers.set(id, pixel);
    const after = [...fingers.values()];
    const middle = (pixels) => (pixels[0] + pixels.at(-1)) / 2;
    const spread = (pixels) => Math.max(Math.abs(pixels[0] - pixels.at(-1)), 4 * STILL);
    const length = ((view.to - view.from) * spread(before)) / spread(after);
    const from = chart.placeAt(middle(before)) - (length * middle(after)) / view.width;
    chart.show(from, from + length);
  }

  function release(event) {
    fingers.delete(event.pointerId);
    drag = null;
    selection.style.width = 0;
  }

  over.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    if (event.pointerType === "touch") fingers.set(event.pointerId, pixelOf(event));
    drag = fingers.size > 1 ? null : { start: pixelOf(event), pans: event.shiftKey || event.button === 1 };
    over.setPointerCapture(event.pointerId);
  });
  over.addEventListener("pointermove", (event) => {
    const pixel = pixelOf(event);
    if (fingers.has(event.pointerId)) {
      if (drag && Math.abs(pixel - drag.start) < STILL) return;
      drag = null;
      followFingers(event.pointerId, pixel);
      return;
    }
    if (drag?.pans) {
      chart.pan((drag.start - pixel) / view.width);
      drag.start = pixel;
    } else if (drag) {
      selection.style.left = `${Math.min(pixel, drag.start)}px`;
      selection.style.width = `${Math.abs(pixel - drag.start)}px`;
    }
    crosshair.follow(pixel);
  });
  over.addEventListener("pointerup", (event) => {
    const pixel = pixelOf(event);
    if (drag && fingers.size) {
      crosshair.pin(chart.placeAt(pixel));
    } else if (drag && !drag.pans && Math.abs(pixel - drag.start) >= STILL) {
      chart.show(chart.placeAt(Math.min(pixel, drag.start)), chart.placeAt(Math.max(pixel, drag.start)));
    }
    release(event);
  });
  over.addEventListener("pointercancel", release);
  over.addEventListener("pointerleave", () => crosshair.leave());
  over.addEventListener("dblclick", () => chart.show());
  // One finger may scroll the page, but two must not, or the browser ends the pinch.
  over.addEventListener("touchmove", (event) => fingers.size > 1 && event.cancelable && event.preventDefault(), { passive: false });
  over.addEventListener("wheel", (event) => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) {
      chart.zoom(Math.exp(Math.min(Math.max(event.deltaY, -30), 30) / 100), pixelOf(event) / view.width);
    } else if (event.shiftKey || isSideways) {
      chart.pan((event.deltaX || event.deltaY) / view.width);
    } else {
      return;
    }
    event.preventDefault();
  }, { passive: false });
}
