# Common things. A question may name anything at all: these only give the indexes something to
# compare its name with.

# The 80 classes of COCO (Lin et al., 2014). A region that fits one of them better is less likely
# to be the thing.
rivals: person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
  fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear,
  zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard, sports ball,
  kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle, wine glass, cup,
  fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut,
  cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop, mouse, remote, keyboard,
  cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors, teddy bear,
  hair drier, toothbrush

# Asked for a category, we look for the member that fits best.
categories:
  animal: bird, cat, dog, horse, sheep, cow, pig, goat, deer, fox, rabbit, rat, squirrel, monkey,
    elephant, bear, zebra, giraffe, fish, snake, chicken, duck
  pet: cat, dog, rabbit, parrot, hamster
  vehicle: bicycle, car, motorcycle, bus, train, truck, van, boat, tractor, forklift, scooter
  fruit: apple, banana, orange, lemon, pear, peach, grapes, strawberry, melon, pineapple
  vegetable: carrot, broccoli, potato, tomato, onion, cucumber, lettuce, pepper
  tool: hammer, screwdriver, wrench, pliers, drill, saw, shovel, tape measure
  furniture: chair, table, desk, sofa, bed, cabinet, shelf, wardrobe, stool, armchair

# With all of the above, the English names that a name in another language is matched to.
others: man, woman, child, baby, worker, crowd, face, hand, hat, helmet, glasses, jacket, coat,
  shirt, trousers, dress, shoes, boots, gloves, scarf, safety vest, mask, watch, ring, wallet, keys,
  money, bag, plastic bag, basket, box, cardboard box, crate, package, pallet, barrel, bucket,
  container, tank, can, jar, lid, tray, plate, mug, glass, pot, pan, kettle, coffee machine, stove,
  dishwasher, washing machine, freezer, vending machine, tap, shower, bathtub, mirror, towel, soap,
  sponge, cloth, broom, mop, vacuum cleaner, iron, trash can, rubbish, pillow, blanket, curtain,
  carpet, lamp, candle, picture, poster, painting, map, calendar, sign, flag, drawer, bookcase,
  counter, locker, radiator, fan, air conditioner, fireplace, door, gate, window, wall, floor,
  ceiling, roof, stairs, ladder, elevator, ramp, railing, fence, pillar, pipe, hose, cable, rope,
  chain, valve, pump, gauge, switch, socket, button, battery, charger, engine, machine, robot,
  conveyor belt, crane, cart, wheelchair, stroller, wheel, traffic cone, barrier, fire extinguisher,
  first aid kit, smoke detector, alarm, camera, computer, monitor, printer, projector, speaker,
  headphones, telephone, tablet, radio, whiteboard, paper, newspaper, folder, notebook, envelope,
  pen, pencil, stapler, tape, toolbox, screw, toy, doll, ball, balloon, guitar, piano, drum,
  medicine, bread, cheese, egg, milk, coffee, wine, beer, food, plant, flower, tree, bush, grass,
  leaves, stone, sand, snow, ice, water, puddle, fire, smoke, sky, sea, beach, river, mountain,
  field, garden, road, pavement, bridge, car park, building, house, tent, kitchen, bathroom,
  bedroom, living room, office, corridor, warehouse, garage, shop, exit, entrance

people: person, people, man, men, woman, women, child, children, boy, girl, lady, worker
# Besides people, animals and vehicles.
movers: animal, vehicle, robot, drone, trolley, cart, forklift, wheelchair, pram, ball
