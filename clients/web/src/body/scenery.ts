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
  type Texture,
} from "three";
import { make, penFor } from "../common/dom";

export const BACKGROUND = 0x151b25;

/** Surroundings are drawn first and hide nothing, so that a foot a little below the floor is still seen whole. */
export const RENDER_ORDER = { sky: -4, floor: -3, glow: -2, mirrorMask: -1 };

const FLOOR_SIDE_M = 60;
const FLOOR_SEGMENTS = 12; // two huge triangles would make the texture swim
const TILE_M = 0.5;
const TILE_PX = 128;
const FADE_PX = 64;

/** Tiles, against which sliding feet would show. */
export function makeFloor(tileColour = "#2a3445", lineColour = "#42516a"): Mesh {
  const pen = penFor(make("canvas", { width: TILE_PX, height: TILE_PX }));
  pen.fillStyle = lineColour;
  pen.fillRect(0, 0, TILE_PX, TILE_PX);
  pen.fillStyle = tileColour;
  pen.fillRect(1, 1, TILE_PX - 2, TILE_PX - 2);

  const map = new CanvasTexture(pen.canvas);
  Object.assign(map, { wrapS: RepeatWrapping, wrapT: RepeatWrapping, anisotropy: 4, colorSpace: SRGBColorSpace });
  map.repeat.setScalar(FLOOR_SIDE_M / TILE_M);
  const geometry = new PlaneGeometry(FLOOR_SIDE_M, FLOOR_SIDE_M, FLOOR_SEGMENTS, FLOOR_SEGMENTS).rotateX(-Math.PI / 2);
  const floor = new Mesh(geometry, new MeshBasicMaterial({ map, depthWrite: false }));
  floor.renderOrder = RENDER_ORDER.floor;
  return floor;
}

/** A white spot that fades to nothing at its rim. */
export function radialFade(): Texture {
  const pen = penFor(make("canvas", { width: FADE_PX, height: FADE_PX }));
  const radius = FADE_PX / 2;
  const fade = pen.createRadialGradient(radius, radius, radius / 8, radius, radius, radius);
  fade.addColorStop(0, "#ffff");
  fade.addColorStop(0.5, "#fff6");
  fade.addColorStop(1, "#fff0");
  pen.fillStyle = fade;
  pen.fillRect(0, 0, FADE_PX, FADE_PX);
  return new CanvasTexture(pen.canvas);
}

/** For a body seen from +Z: a warm light from in front, and a cool one from behind to draw its outline. */
export function makeLights(): Group {
  const key = new DirectionalLight(0xfff8f0, 2.1);
  key.position.set(2, 3, 3);
  const rim = new DirectionalLight(0x9fd0ff, 1.6);
  rim.position.set(-3, 2, -2);
  return new Group().add(new HemisphereLight(0xeaf2ff, 0x46536e, 1.5), key, rim);
}
