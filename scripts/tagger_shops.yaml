# The shops for which the shipped tagger's messages are generated. Each item gets a random value of
# each column. Its brand is a well-known one or a made-up one, and `numbers` only need their names.
gadgets:
  word: product
  brands: Sony, Bose, JBL, Anker, Samsung, Logitech, Philips, LG, Dell, HP, Lenovo, Apple, Canon, Garmin, Bang & Olufsen, TP-Link
  category: headphones, earbuds, speakers, laptops, tablets, monitors, keyboards, mice, cameras, smartwatches, chargers, routers, phone cases, power banks, soundbars, projectors, printers, e-readers, microphones, drones
  columns:
    color: black, white, silver, blue, red, rose gold, space grey, green
    connectivity: wireless, wired, Bluetooth, USB-C, Wi-Fi, 5G, HDMI
    features: noise cancelling, waterproof, foldable, backlit, touchscreen, fast charging, 4K, portable, rechargeable, built-in microphone
    condition: new, refurbished, used, open box
  numbers: price, rating, battery hours, weight, screen size, storage, warranty years, reviews
clothes:
  word: item
  brands: Nike, Adidas, Puma, Levi's, Zara, H&M, Uniqlo, Patagonia, The North Face, New Balance, Dr. Martens, Gap
  category: jackets, jeans, dresses, running shoes, boots, t-shirts, sweaters, hoodies, skirts, sandals, scarves, raincoats, socks, backpacks, swimwear, suits, gloves
  columns:
    colour: navy, beige, olive, pink, yellow, brown, purple, burgundy, light blue, dark green, orange, cream
    material: cotton, wool, leather, linen, denim, silk, polyester, suede, fleece, cashmere, organic cotton
    fit: slim, regular, oversized, relaxed, petite, high waisted
    size: small, medium, large, XL, XS
    pattern: striped, plain, floral, checked, polka dot
    season: summer, winter, all season
  numbers: price, rating, discount, length, delivery days
home:
  word: product
  brands: IKEA, Bosch, Dyson, KitchenAid, Tefal, Le Creuset, Miele, Ninja, Breville, Black & Decker, Makita, OXO
  category: kettles, blenders, frying pans, mugs, knives, desk lamps, rugs, sofas, office chairs, bookshelves, vacuum cleaners, coffee makers, toasters, drills, pillows, curtains, dining tables, air fryers, garden tools
  columns:
    material: stainless steel, oak, bamboo, ceramic, glass, cast iron, plastic, marble, copper, velvet, walnut
    finish: matte, glossy, brushed, painted, natural
    room: kitchen, bedroom, bathroom, living room, outdoor
    style: modern, rustic, Scandinavian, industrial, minimalist
    features: dishwasher safe, cordless, non-stick, adjustable, stackable, dimmable, washable, handmade
  numbers: price, stars, width, height, capacity, wattage, noise level, weight kg
groceries:
  word: product
  brands: Nestle, Lindt, Heinz, Kellogg's, Twinings, Lavazza, Barilla, Oatly, Ben & Jerry's, Nivea, L'Oreal, Dove
  category: coffee, tea, chocolate, cereal, pasta, snacks, sauces, ice cream, shampoo, moisturiser, sunscreen, perfume, soap, juice, protein bars, dog food
  columns:
    flavour: vanilla, mint, lemon, hazelnut, spicy, caramel, strawberry, unsweetened, smoky
    diet: vegan, gluten free, organic, low sugar, halal, dairy free, decaf, fair trade
    origin: Italian, Japanese, Swiss, Colombian, French, Indian, local
    packaging: jar, can, refill, multipack, travel size
  numbers: cost, calories, protein, volume, sugar, score, shelf life
games:
  word: game
  brands: Nintendo, Ubisoft, Hasbro, LEGO, Sega, Capcom, Ravensburger, Mattel, Electronic Arts, Valve
  category: strategy, puzzle, racing, role-playing, shooter, platformer, party, card games, simulation, trivia, survival, building sets, sports
  columns:
    platform: PC, Switch, PlayStation, Xbox, mobile, tabletop
    mode: single player, multiplayer, cooperative, online, split screen
    difficulty: easy, moderate, hard, beginner, expert
    language: English, German, Spanish, Korean, Polish
  numbers: price, players, play time, minimum age, user score, pieces, download size
outdoors:
  word: item
  brands: Trek, Shimano, Coleman, Osprey, Salomon, Wilson, Yeti, Decathlon, Yamaha, Fender
  category: tents, sleeping bags, bikes, helmets, yoga mats, dumbbells, kayaks, water bottles, tennis rackets, skis, guitars, suitcases, strollers, head torches
  columns:
    activity: hiking, camping, cycling, climbing, fishing, commuting, travel
    frame: aluminium, carbon, steel, titanium
    level: entry level, intermediate, professional
    extras: insulated, inflatable, reflective, padded, windproof, electric, collapsible
  numbers: price, weight, range, top speed, litres, average rating, stock, runtime, pages, duration
