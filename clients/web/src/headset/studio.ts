import {
  AdditiveBlending,
  BackSide,
  Color,
  Float32BufferAttribute,
  Fog,
  Group,
  MathUtils,
  Mesh,
  MeshBasicMaterial,
  PlaneGeometry,
  SphereGeometry,
} from "three";
import { makeFloor, RENDER_ORDER, radialFade } from "../body/scenery";

const HORIZON = new Color(0x93a9c9);
const ZENITH = new Color(0x2c4573);
const SKY_RADIUS_M = 40;
const SKY_BLEND_HEIGHT = 0.75; // of its radius: the zenith's colour is reached here
/** Blended but not marked transparent, so that it is drawn with the floor, before the mirror's mask. */
const GLOW = { color: 0xffe9c8, opacity: 0.22, blending: AdditiveBlending, depthWrite: false };
const GLOW_WIDTH_M = 11;

/** It fades the floor into the horizon. */
export const STUDIO_FOG = new Fog(HORIZON, 5, 24);

function makeSky(): Mesh {
  const geometry = new SphereGeometry(SKY_RADIUS_M, 24, 32);
  const positions = geometry.getAttribute("position");
  const colours = Array.from({ length: positions.count }, (_, vertex) => {
    const rise = MathUtils.clamp(positions.getY(vertex) / (SKY_BLEND_HEIGHT * SKY_RADIUS_M), 0, 1);
    return HORIZON.clone().lerp(ZENITH, Math.sqrt(rise)).toArray();
  });
  geometry.setAttribute("color", new Float32BufferAttribute(colours.flat(), 3));
  const material = new MeshBasicMaterial({ vertexColors: true, side: BackSide, depthWrite: false, fog: false });
  return Object.assign(new Mesh(geometry, material), { renderOrder: RENDER_ORDER.sky });
}

function makeGlow(): Mesh {
  const geometry = new PlaneGeometry(GLOW_WIDTH_M, GLOW_WIDTH_M).rotateX(-Math.PI / 2);
  const material = new MeshBasicMaterial({ ...GLOW, map: radialFade() });
  return Object.assign(new Mesh(geometry, material), { renderOrder: RENDER_ORDER.glow });
}

/** The surroundings in VR: a sky, a floor, and a pool of light. A mirror at its origin shows it as it is. */
export function makeStudio(): Group {
  return new Group().add(makeSky(), makeFloor("#566885", "#7489aa"), makeGlow());
}
