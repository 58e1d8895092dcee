import {
  CanvasTexture,
  DirectionalLight,
  Group,
  HemisphereLight,
  Mesh,
  MeshBasicMaterial,
  PlaneGeometry,
  RepeatWrapping,
  SRGBColorSpace,
} from "three";
import { make, penFor } from "../common/dom";

export const BACKGROUND = 0x151b25;

/** Tiles of half a metre, against which sliding feet would show. */
export function makeFloor(): Mesh {
  const tile = make("canvas", { width: 128, height: 128 });
  const pen = penFor(tile);
  pen.fillStyle = "#42516a";
  pen.fillRect(0, 0, 128, 128);
  pen.fillStyle = "#2a3445";
  pen.fillRect(1, 1, 126, 126);
  const map = Object.assign(new CanvasTexture(tile), { wrapS: RepeatWrapping, wrapT: RepeatWrapping, anisotropy: 4 });
  map.colorSpace = SRGBColorSpace;
  map.repeat.set(120, 120);
  const geometry = new PlaneGeometry(60, 60, 12, 12).rotateX(-Math.PI / 2);
  // Drawn first and hiding nothing, so that a foot a little below it is still seen whole.
  return Object.assign(new Mesh(geometry, new MeshBasicMaterial({ map, depthWrite: false })), { renderOrder: -2 });
}

/** For a body seen from +Z: a warm light from in front, and a cool one from behind to draw its outline. */
export function makeLights(): Group {
  const [key, rim] = [new DirectionalLight(0xfff8f0, 2.1), new DirectionalLight(0x9fd0ff, 1.6)];
  key.position.set(2, 3, 3);
  rim.position.set(-3, 2, -2);
  return new Group().add(new HemisphereLight(0xeaf2ff, 0x46536e, 1.5), key, rim);
}
