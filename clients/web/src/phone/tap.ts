import type { Size } from "./keypoints";

/** Fractions of a width and a height, from the top left corner. */
export interface Place {
  x: number;
  y: number;
}

/**
 * From a place in the preview's box to the same one in the picture that is sent. The preview shows the whole picture,
 * centred, and perhaps mirrored. Undefined for a place beside the picture.
 */
export function placeInPicture(inBox: Place, box: Size, picture: Size, isMirrored: boolean): Place | undefined {
  const scale = Math.min(box.width / picture.width, box.height / picture.height);
  const fromCentreX = ((inBox.x - 0.5) * box.width) / (scale * picture.width);
  const fromCentreY = ((inBox.y - 0.5) * box.height) / (scale * picture.height);
  const isInside = Math.abs(fromCentreX) <= 0.5 && Math.abs(fromCentreY) <= 0.5;
  return isInside ? { x: 0.5 + (isMirrored ? -fromCentreX : fromCentreX), y: 0.5 + fromCentreY } : undefined;
}
