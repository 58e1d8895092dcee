import { type BufferGeometry, CapsuleGeometry, SphereGeometry } from "three";
import { loft, type Section } from "./loft";

export type Paint = "shell" | "suit" | "accent" | "visor";

/** What hangs on one joint. It stretches along `axis` as the joint `to` moves from its usual `length` away. */
export interface Part {
  pieces: [Paint, BufferGeometry][];
  stretch?: { axis: "x" | "y" | "z"; to: string; length: number }[];
}

const ball = (radius: number) => new SphereGeometry(radius, 16, 12);
/** Arms are modelled hanging down, like legs, and then raised to the left. */
const raised = (geometry: BufferGeometry) => geometry.rotateZ(Math.PI / 2);
/** Feet are modelled with their toes up, and then laid forward. */
const laid = (geometry: BufferGeometry) => geometry.rotateX(Math.PI / 2);

/** A coloured ring that stands a little proud of a limb. */
function band(y: number, halfX: number, halfZ: number, forward = 0): BufferGeometry {
  const ring = (rise: number, proud: number): Section => [y + rise, halfX + proud, halfZ + proud, forward];
  return loft([ring(-0.011, -0.004), ring(-0.008, 0.002), ring(0.008, 0.002), ring(0.011, -0.004)]);
}

/** Two slightly curled joints, starting at the origin and pointing along +X. */
function finger(length: number, radius = 0.0088): BufferGeometry[] {
  const half = length / 2;
  const joint = (curl: number) =>
    raised(new CapsuleGeometry(radius, half, 3, 8))
      .translate(half / 2, 0, 0)
      .rotateZ(-curl);
  return [joint(0.25), joint(0.8).translate(half * Math.cos(0.25), -half * Math.sin(0.25), 0)];
}

function hand(): Part {
  const palm = loft(
    [
      [-0.094, 0, 0],
      [-0.088, 0.011, 0.038],
      [-0.05, 0.016, 0.041],
      [-0.02, 0.017, 0.031],
      [-0.008, 0, 0],
    ],
    2.6,
  );
  const fingers = [0.066, 0.074, 0.069, 0.054].flatMap((length, index) =>
    finger(length).map((joint) => joint.rotateY(0.06 * (index - 1.5)).translate(0.088, 0, 0.029 - 0.0193 * index)),
  );
  const thumb = finger(0.062, 0.0105).map((joint) => joint.rotateX(-0.7).rotateY(-0.75).translate(0.03, -0.006, 0.028));
  const digits = [...fingers, ...thumb].map((joint): [Paint, BufferGeometry] => ["shell", joint]);
  return { pieces: [["suit", ball(0.023)], ["shell", raised(palm)], ...digits] };
}

/** The middle and the left side of a 1.70 m figure, in metres from each joint. The right side is its mirror image. */
export function makeParts(): Record<string, Part> {
  return {
    Hips: {
      pieces: [
        [
          "suit",
          loft(
            [
              [-0.092, 0, 0],
              [-0.078, 0.07, 0.055],
              [-0.03, 0.14, 0.088, -0.008],
              [0.025, 0.145, 0.094, -0.012],
              [0.08, 0.125, 0.08, -0.012],
              [0.1, 0, 0],
            ],
            2.3,
            28,
          ),
        ],
        [
          "shell",
          loft(
            [
              [0.036, 0, 0],
              [0.038, 0.146, 0.096, -0.012],
              [0.055, 0.147, 0.097, -0.012],
              [0.086, 0.134, 0.088, -0.012],
              [0.09, 0, 0],
            ],
            2.3,
            28,
          ),
        ],
      ],
      stretch: [
        { axis: "x", to: "LeftUpperLeg", length: 0.088 },
        { axis: "y", to: "Spine", length: 0.1 },
      ],
    },
    Spine: {
      pieces: [
        [
          "suit",
          loft(
            [
              [-0.06, 0, 0],
              [-0.03, 0.112, 0.074, 0.008],
              [0.045, 0.11, 0.078, 0.01],
              [0.13, 0.114, 0.08, 0.01],
              [0.17, 0, 0],
            ],
            2.3,
          ),
        ],
      ],
      stretch: [{ axis: "y", to: "Chest", length: 0.12 }],
    },
    Chest: {
      pieces: [
        [
          "suit",
          loft(
            [
              [-0.05, 0, 0],
              [-0.015, 0.112, 0.078, 0.01],
              [0.05, 0.12, 0.086, 0.01],
              [0.12, 0.12, 0.085, 0.01],
              [0.16, 0, 0],
            ],
            2.3,
          ),
        ],
      ],
      stretch: [{ axis: "y", to: "UpperChest", length: 0.12 }],
    },
    UpperChest: {
      pieces: [
        [
          "shell",
          loft(
            [
              [-0.082, 0, 0],
              [-0.08, 0.122, 0.088, 0.012],
              [-0.04, 0.138, 0.102, 0.016],
              [0.04, 0.154, 0.114, 0.02],
              [0.11, 0.158, 0.098, 0.014],
              [0.16, 0.14, 0.068, 0.004],
              [0.19, 0.07, 0.052],
              [0.198, 0, 0],
            ],
            2.4,
            28,
          ),
        ],
        ["suit", ball(0.03).scale(1, 1, 0.3).translate(0, 0.06, 0.13)],
        ["accent", ball(0.019).scale(1, 1, 0.4).translate(0, 0.06, 0.135)],
      ],
      stretch: [{ axis: "y", to: "Neck", length: 0.19 }],
    },
    Neck: {
      pieces: [
        [
          "suit",
          loft([
            [-0.04, 0, 0],
            [-0.01, 0.052, 0.046],
            [0.035, 0.04, 0.04, 0.004],
            [0.09, 0.039, 0.04, 0.01],
            [0.11, 0, 0, 0.012],
          ]),
        ],
      ],
      stretch: [{ axis: "y", to: "Head", length: 0.12 }],
    },
    Head: {
      pieces: [
        [
          "shell",
          loft(
            [
              [-0.088, 0, 0, 0.05],
              [-0.078, 0.03, 0.034, 0.044],
              [-0.04, 0.062, 0.07, 0.022],
              [0.01, 0.076, 0.092, 0.006],
              [0.06, 0.08, 0.098],
              [0.11, 0.066, 0.082],
              [0.139, 0.034, 0.043],
              [0.147, 0, 0],
            ],
            2.1,
            28,
          ),
        ],
        [
          "visor",
          loft(
            [
              [-0.012, 0, 0, 0.04],
              [-0.008, 0.062, 0.058, 0.044],
              [0.03, 0.078, 0.072, 0.04],
              [0.07, 0.075, 0.069, 0.036],
              [0.078, 0, 0, 0.03],
            ],
            2.5,
            32,
          ),
        ],
        ["suit", raised(new CapsuleGeometry(0.027, 0.118, 6, 16)).translate(0, 0.028, -0.008)],
      ],
    },
    Shoulder: {
      pieces: [["suit", raised(new CapsuleGeometry(0.032, 0.08, 4, 12)).translate(0.1, -0.012, 0)]],
      stretch: [{ axis: "x", to: "LeftUpperArm", length: 0.145 }],
    },
    UpperArm: {
      pieces: [
        [
          "accent",
          raised(
            loft([
              [-0.088, 0, 0],
              [-0.086, 0.047, 0.049],
              [-0.04, 0.054, 0.056],
              [0.005, 0.052, 0.054],
              [0.036, 0.032, 0.034],
              [0.046, 0, 0],
            ]),
          ),
        ],
        [
          "shell",
          raised(
            loft([
              [-0.268, 0, 0],
              [-0.262, 0.031, 0.033],
              [-0.22, 0.037, 0.04],
              [-0.15, 0.043, 0.047],
              [-0.08, 0.043, 0.045],
              [-0.06, 0, 0],
            ]),
          ),
        ],
      ],
      stretch: [{ axis: "x", to: "LeftLowerArm", length: 0.285 }],
    },
    LowerArm: {
      pieces: [
        ["suit", ball(0.034)],
        [
          "shell",
          raised(
            loft([
              [-0.243, 0, 0],
              [-0.238, 0.021, 0.026],
              [-0.18, 0.026, 0.03],
              [-0.08, 0.038, 0.04],
              [-0.025, 0.033, 0.035],
              [-0.016, 0, 0],
            ]),
          ),
        ],
        ["accent", raised(band(-0.212, 0.023, 0.027))],
      ],
      stretch: [{ axis: "x", to: "LeftHand", length: 0.255 }],
    },
    Hand: hand(),
    UpperLeg: {
      pieces: [
        ["suit", ball(0.069).translate(0, -0.008, 0)],
        [
          "shell",
          loft([
            [-0.39, 0, 0],
            [-0.384, 0.044, 0.047],
            [-0.32, 0.054, 0.059, 0.004],
            [-0.2, 0.07, 0.077, 0.008],
            [-0.1, 0.075, 0.082, 0.004],
            [-0.048, 0.068, 0.073],
            [-0.036, 0, 0],
          ]),
        ],
        ["accent", band(-0.32, 0.054, 0.059, 0.004)],
      ],
      stretch: [{ axis: "y", to: "LeftLowerLeg", length: 0.415 }],
    },
    LowerLeg: {
      pieces: [
        ["suit", ball(0.047)],
        [
          "shell",
          loft([
            [-0.388, 0, 0],
            [-0.382, 0.029, 0.032],
            [-0.3, 0.033, 0.037, -0.002],
            [-0.2, 0.046, 0.052, -0.009],
            [-0.11, 0.052, 0.059, -0.011],
            [-0.036, 0.044, 0.047],
            [-0.024, 0, 0],
          ]),
        ],
      ],
      stretch: [{ axis: "y", to: "LeftFoot", length: 0.41 }],
    },
    Foot: {
      pieces: [
        ["suit", ball(0.033)],
        [
          "accent",
          laid(
            loft(
              [
                [-0.062, 0, 0, 0.04],
                [-0.052, 0.027, 0.026, 0.04],
                [-0.01, 0.037, 0.035, 0.031],
                [0.05, 0.041, 0.032, 0.035],
                [0.1, 0.044, 0.022, 0.045],
                [0.134, 0.043, 0.018, 0.049],
                [0.14, 0, 0, 0.05],
              ],
              2.6,
            ),
          ),
        ],
        [
          "suit",
          laid(
            loft(
              [
                [-0.066, 0, 0, 0.066],
                [-0.054, 0.03, 0.009, 0.066],
                [0, 0.039, 0.009, 0.066],
                [0.09, 0.046, 0.009, 0.066],
                [0.134, 0.045, 0.009, 0.066],
                [0.14, 0, 0, 0.066],
              ],
              4,
            ),
          ),
        ],
      ],
      stretch: [{ axis: "z", to: "LeftToes", length: 0.13 }],
    },
    Toes: {
      pieces: [
        [
          "shell",
          laid(
            loft(
              [
                [-0.012, 0, 0],
                [-0.004, 0.044, 0.021, -0.001],
                [0.03, 0.041, 0.018, 0.002],
                [0.056, 0.026, 0.013, 0.006],
                [0.064, 0, 0, 0.008],
              ],
              2.8,
            ),
          ),
        ],
      ],
    },
  };
}
